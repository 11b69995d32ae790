#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::undo {

/// Searches the memory that processes can both write and run, for system calls that would change files unseen
/// (hook/generated_code.hpp).
class CodeWatch {
 public:
  explicit CodeWatch(os::Nanoseconds interval) : interval_(interval) {}

  /// `memory` is the process's file `mem`, which only the process itself may be allowed to open.
  void add(pid_t process, os::Descriptor memory) { processes_[process].memory = std::move(memory); }
  void clear() { processes_.clear(); }

  /// Searches the processes that are new or due. Returns those that have such a call, and forgets them.
  std::vector<pid_t> search();

 private:
  struct Process {
    os::Descriptor memory;
    os::Nanoseconds next_search = 0;
  };

  os::Nanoseconds interval_;
  std::map<pid_t, Process> processes_;
};

}  // namespace ductile::undo
