#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// The ports of MPI_Open_port. Each pairs the callers that accept with those that connect, in their order.
class PortTable {
 public:
  using Table = std::map<std::string, saved::OpenPort>;

  explicit PortTable(Outbox& out) : out_(out) {}

  /// Throws the error of an operation that fails.
  void use(const Asker& asker, const UsePort& request) {
    using Use = UsePort::Use;
    if (request.use == Use::open) {
      ports_[request.port].owner = asker.process;
      return out_.answer(asker, Done{});
    }
    const auto port = ports_.find(request.port);
    if (port == ports_.end()) {
      fail(ErrorClass::port, "the port '{}' is not open", request.port);
    }
    if (request.use == Use::close) {
      close(port);
      return out_.answer(asker, Done{});
    }
    auto& waiting = port->second.waiting;
    if (waiting.empty() || waiting.front().second.use == request.use) {
      waiting.emplace_back(asker, request);
      return;
    }
    const auto [other, others_request] = std::move(waiting.front());
    waiting.erase(waiting.begin());
    const std::uint64_t context = (request.use == Use::accept ? request : others_request).greeting.context;
    out_.answer(asker, Greeting{context, others_request.greeting.members});
    out_.answer(other, Greeting{context, request.greeting.members});
  }

  bool withdraw(const Askers& askers) {
    bool was_waiting = false;
    for (auto& [name, port] : ports_) {
      was_waiting |=
          std::erase_if(port.waiting, [&](const auto& one) { return askers.include(one.first); }) > 0;
    }
    return was_waiting;
  }

  void close_all_of(ProcessId owner) {
    for (auto port = ports_.begin(); port != ports_.end();) {
      port = port->second.owner == owner ? close(port) : std::next(port);
    }
  }

  const Table& save() const { return ports_; }
  void load(const Table& saved) { ports_ = saved; }

 private:
  Table::iterator close(Table::iterator port) {
    for (const auto& [asker, request] : port->second.waiting) {
      out_.refuse(asker, ErrorClass::port, fmt::format("the port '{}' has been closed", port->first));
    }
    return ports_.erase(port);
  }

  Outbox& out_;
  Table ports_;
};

}  // namespace ductile::control
