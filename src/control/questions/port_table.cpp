#include "control/questions/port_table.hpp"

#include "base/error.hpp"

namespace ductile::control {

void PortTable::use(const Asker& asker, const UsePort& request) {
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

std::vector<Asker> PortTable::withdraw(const Askers& askers) {
  std::vector<Asker> withdrawn;
  for (auto& [name, port] : ports_) {
    std::erase_if(port.waiting, [&](const auto& waiter) {
      if (askers.include(waiter.first)) {
        withdrawn.push_back(waiter.first);
      }
      return askers.include(waiter.first);
    });
  }
  return withdrawn;
}

void PortTable::close_all_of(ProcessId owner) {
  for (auto port = ports_.begin(); port != ports_.end();) {
    port = port->second.owner == owner ? close(port) : std::next(port);
  }
}

PortTable::Table::iterator PortTable::close(Table::iterator port) {
  for (const auto& [asker, request] : port->second.waiting) {
    out_.refuse(asker, ErrorClass::port, fmt::format("the port '{}' has been closed", port->first));
  }
  return ports_.erase(port);
}

}  // namespace ductile::control
