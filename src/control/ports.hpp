#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/protocol/asker.hpp"

namespace ductile::control {

/// The job's open ports. Each pairs those who accept with those who connect, in the order of their coming.
class Ports {
 public:
  /// It throws the error of an operation that fails.
  void use(const Asker& asker, const UsePort& request, Actions& actions);
  std::vector<Asker> withdraw(const Askers& askers);
  void close_all_of(ProcessId owner, Actions& actions);

  void fields(auto& visit) { visit(ports_); }

 private:
  struct Port {
    ProcessId owner{};
    /// All of them accept, or all connect.
    std::vector<std::pair<Asker, UsePort>> waiting;

    void fields(auto& visit) { visit(owner, waiting); }
  };
  using Position = std::map<std::string, Port>::iterator;

  Position close(Position port, Actions& actions);

  std::map<std::string, Port> ports_;
};

}  // namespace ductile::control
