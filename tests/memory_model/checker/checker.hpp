#pragma once

// What a scenario gives the checker, gets from it, and may call. See ../README.md.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "os/clock.hpp"

namespace ductile::memory_model {

/// The address in the program at which an operation was made.
using Site = std::uintptr_t;

inline Site site_of(void* return_address) {
  return reinterpret_cast<Site>(return_address) - 1;
}

struct Program {
  std::vector<std::function<void()>> threads;
  /// Runs after all threads have ended, and sees all that they did.
  std::function<void()> finish;
};

struct Options {
  bool has_membarrier = true;
  /// How often a thread may lose its processor for `time_to_be_seen`, just after it has read the clock.
  int preemptions = 0;
  /// Lets every load wait for a later store, and not only those for which one has been seen. It is slow, and
  /// serves to test the checker.
  bool postpones_every_load = false;
};

struct Step {
  int thread = 0;
  const char* operation = "";
  Site site = 0;
  std::uint64_t value = 0;
};

struct Result {
  /// How many executions ran to their end.
  std::uint64_t executions = 0;
  /// Empty if no execution has failed.
  std::string failure;
  /// The steps of the execution that has failed.
  std::vector<Step> trace;
  /// The sites of all operations that are stronger than relaxed.
  std::set<Site> ordered_sites;
  /// The values that were passed to `observe`.
  std::set<std::uint64_t> outcomes;
};

/// Every thread sees a store once this much time has passed. C++ only asks for "a reasonable time".
inline constexpr os::Nanoseconds time_to_be_seen = os::millisecond;

// For the threads of a Program.

void expect(bool holds, const char* promise);
void observe(std::uint64_t outcome);
void sleep_for(os::Nanoseconds time);

/// For a set-up. memcpy treats these bytes as relaxed atomic words, as the reader of a sequence lock does.
void allow_races(std::span<const std::byte> words);

}  // namespace ductile::memory_model
