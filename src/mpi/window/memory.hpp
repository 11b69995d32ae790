#pragma once

// Where the memory of a window's members lies, and how they learn of each other's.

#include <cstdlib>
#include <memory>
#include <vector>

#include "mpi/window/engine/engine.hpp"
#include "os/shared_memory.hpp"

namespace ductile::mpi {

class Comm;

/// What a member asks for.
struct WinParameters {
  int flavor = 0;
  /// Only for a created window.
  void* base = nullptr;
  Bytes size = 0;
  Displacement unit = 1;
  /// These two only where the library allocates.
  Bytes alignment = 1;
  bool allows_gaps = true;
  /// The first member that this one finds on its own host. Members do not compare host ids, which a restart
  /// in between would renumber.
  Rank first_on_host = 0;
};

/// What a member owns of a window, and where it finds the others' parts.
struct WinMemory {
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  /// The file that the members of one host map, if they can. It holds each one's TargetLocks, and then their
  /// memory.
  os::Mapping file;
  /// Without the file, each member allocates its own.
  std::unique_ptr<std::byte, Free> locks;
  std::unique_ptr<std::byte, Free> allocation;
  std::unique_ptr<rma::AttachedMemory> attached;

  std::vector<rma::Target> targets;
  bool has_gaps = true;
};

/// It is collective, and fails at every member if it fails at one.
WinMemory set_up_memory(Comm& comm, WinParameters parameters);

}  // namespace ductile::mpi
