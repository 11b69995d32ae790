#pragma once

#include <span>

#include "datatype/buffer.hpp"
#include "datatype/strided_copy.hpp"
#include "mpi/window/engine/accumulator.hpp"
#include "mpi/window/engine/attached_memory.hpp"
#include "mpi/window/engine/target_locks.hpp"

namespace ductile::mpi::rma {

/// Some bytes of a member's memory, in the order in which they are packed.
struct TargetBytes {
  std::span<const Runs> runs;
  Bytes size = 0;

  bool is_contiguous() const { return runs.size() == 1 && runs.front().count == 1; }
};

/// The packed operands of an update. It drops the old values if `previous` is null.
struct UpdateOperands {
  const std::byte* incoming = nullptr;
  std::byte* previous = nullptr;
};

/// A member's part of a window, as this process can reach it. An origin and a target that serves an origin's
/// commands both go through here, so they may work on it at the same time.
struct ExposedMemory {
  /// Null if the memory is out of reach, and then so are the other pointers.
  TargetLocks* locks = nullptr;
  std::byte* base = nullptr;
  Bytes size = 0;
  /// Only in a dynamic window, whose base is null.
  const AttachedMemory* attached = nullptr;

  std::byte* at(Displacement offset) const { return datatype::displaced(base, offset); }

  bool holds(const TargetBytes& place) const {
    if (attached != nullptr) {
      return attached->hold(place.runs);
    }
    return std::ranges::all_of(place.runs, [this](const Runs& runs) { return runs.lie_within(size); });
  }

  void read(const TargetBytes& place, std::byte* packed) const {
    for (const Runs& runs : place.runs) {
      datatype::copy_strided(packed, static_cast<Displacement>(runs.size), at(runs.offset), runs.stride,
                             runs.size, runs.count);
      packed += runs.total_size();
    }
  }

  void write(const TargetBytes& place, const std::byte* packed) const {
    for (const Runs& runs : place.runs) {
      datatype::copy_strided(at(runs.offset), runs.stride, packed, static_cast<Displacement>(runs.size),
                             runs.size, runs.count);
      packed += runs.total_size();
    }
  }

  /// These do nothing, and return false, if another has the guard. `rank` is the caller's.
  bool try_update(Rank rank, const Accumulator& accumulator, Displacement offset, Bytes length,
                  UpdateOperands operands) const {
    const TargetLocks::GuardAttempt guard(*locks, rank);
    if (guard) [[likely]] {
      update_packed(accumulator, at(offset), length, operands);
    }
    return static_cast<bool>(guard);
  }

  /// `staging` has room for all the bytes of `place`.
  bool try_update(Rank rank, const Accumulator& accumulator, const TargetBytes& place,
                  UpdateOperands operands, std::byte* staging) const {
    if (place.is_contiguous()) {
      return try_update(rank, accumulator, place.runs.front().offset, place.size, operands);
    }
    const TargetLocks::GuardAttempt guard(*locks, rank);
    if (!guard) {
      return false;
    }
    read(place, staging);
    update_packed(accumulator, staging, place.size, operands);
    if (accumulator.update().operation != datatype::ReduceOp::no_op) {
      write(place, staging);
    }
    return true;
  }

 private:
  static void update_packed(const Accumulator& accumulator, std::byte* current, Bytes length,
                            UpdateOperands operands) {
    if (operands.previous != nullptr) {
      copy_bytes(operands.previous, current, length);
    }
    accumulator.apply(operands.incoming, current, length);
  }
};

}  // namespace ductile::mpi::rma
