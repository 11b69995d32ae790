#pragma once

// Communicators whose members the controller has brought together.

#include <atomic>
#include <string>

#include "mpi/comm/context.hpp"

namespace ductile::mpi {

/// For a communicator that comes from a process set, and its duplicates.
struct PsetVersion {
  std::string alias;
  /// It is 0 for a set without versions.
  std::uint32_t version = 0;
  std::uint64_t round = 0;
  /// Null for an immutable set, which is never out of date.
  const std::atomic<std::uint64_t>* outdated_round = nullptr;

  bool is_outdated() const { return outdated_round != nullptr && outdated_round->load() >= round; }
};

constexpr ContextId context_of_round(JobNumber job, std::uint64_t round) {
  return derive_context(derive_context(round_root, number(job)), round);
}

}  // namespace ductile::mpi
