#pragma once

// Blocking collectives on plain memory, for the library's own use. The caller holds no Access. On an
// intercommunicator they have MPI's meaning: data comes from the other side, and there is a block for each of
// its ranks.

#include <span>
#include <utility>

#include "collective/collectives.hpp"

namespace ductile::collective {

/// Each call takes the next tag of the sequence.
class Blocking {
 public:
  Blocking(Team team, TagSequence& sequence) : team_(std::move(team)), sequence_(sequence) {}

  /// The same collectives among this rank's own side of an intercommunicator. They take tags too, so both
  /// sides must make as many such calls.
  Blocking within_side() const;

  void barrier() const;
  /// The barrier with which ranks disconnect. It matches no other collective: see TagSequence::last.
  void last_barrier() const;
  void broadcast(std::span<std::byte> bytes, Rank root) const;

  /// `all` has a block of the same size for each peer.
  void allgather(std::span<const std::byte> mine, std::span<std::byte> all) const;
  /// The blocks have these sizes, and follow one another.
  void allgatherv(std::span<const std::byte> mine, std::span<std::byte> all,
                  std::span<const Bytes> sizes) const;

  void alltoall(std::span<const std::byte> outgoing, std::span<std::byte> incoming) const;
  void alltoallv(std::span<const std::byte> outgoing, std::span<const Bytes> outgoing_sizes,
                 std::span<std::byte> incoming, std::span<const Bytes> incoming_sizes) const;

  /// Replaces an array of `type` by the result. The operation must be defined for the type.
  void allreduce(std::span<std::byte> values, datatype::ElementType type, datatype::ReduceOp operation) const;

 private:
  Team team_;
  TagSequence& sequence_;
};

}  // namespace ductile::collective
