#pragma once

#include <map>
#include <mutex>
#include <span>

#include "mpi/window/engine/runs.hpp"

namespace ductile::mpi::rma {

/// The memory that a member has attached to a dynamic window. Any thread may use it.
class AttachedMemory {
 public:
  /// These fail if the memory overlaps what is attached, or is not attached.
  void attach(const void* base, Bytes size);
  void detach(const void* base);

  /// Whether every byte is attached. The offsets are addresses.
  bool hold(std::span<const Runs> place) const;

 private:
  bool cover(Displacement low, Displacement high) const;

  mutable std::mutex mutex_;
  /// The end of each region, by its start.
  std::map<Displacement, Displacement> regions_;
  /// Empty regions overlap nothing, and may share their start with another.
  std::map<Displacement, Count> empty_regions_;
};

}  // namespace ductile::mpi::rma
