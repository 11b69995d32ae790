#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// The ports of MPI_Open_port. Each pairs the callers that accept with those that connect, in their order.
class PortTable {
 public:
  using Table = std::map<std::string, saved::OpenPort>;

  explicit PortTable(Outbox& out) : out_(out) {}

  /// Throws the error of an operation that fails.
  void use(const Asker& asker, const UsePort& request);
  std::vector<Asker> withdraw(const Askers& askers);
  void close_all_of(ProcessId owner);

  const Table& save() const { return ports_; }
  void load(const Table& saved) { ports_ = saved; }

 private:
  Table::iterator close(Table::iterator port);

  Outbox& out_;
  Table ports_;
};

}  // namespace ductile::control
