#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "control/protocol/diagnosis_messages.hpp"
#include "os/clock.hpp"

namespace ductile::runtime {

/// What `mpiexec --profile` counts in a process. Any thread may use it.
class Profile : Pinned {
 public:
  /// Ranks count as the launcher counts them.
  struct Message {
    Bytes size = 0;
    std::optional<std::uint32_t> rank;
  };

  /// A function is an index into `names`.
  explicit Profile(std::span<const char* const> names) : names_(names), functions_(names.size()) {}

  void count_call(int function, os::Nanoseconds time) {
    functions_[function].calls.fetch_add(1, std::memory_order_relaxed);
    functions_[function].time.fetch_add(time, std::memory_order_relaxed);
  }

  void count_message(int function, const Message& message);

  /// A persistent send counts each time that it is started.
  void remember_request(std::uint64_t request, const Message& message);
  void forget_request(std::uint64_t request);
  void count_start(int function, std::uint64_t request);

  control::RankProfile describe() const;

 private:
  struct Totals {
    std::atomic<std::uint64_t> calls;
    std::atomic<os::Nanoseconds> time;
    Bytes bytes;
  };

  void add(int function, const Message& message);

  std::span<const char* const> names_;
  os::Nanoseconds started_ = os::now();
  std::vector<Totals> functions_;
  mutable std::mutex mutex_;
  std::array<std::uint64_t, 65> sizes_{};
  std::map<std::uint32_t, Bytes> sent_;
  std::map<std::uint64_t, Message> requests_;
};

/// Null unless the process is profiled and has started MPI.
inline constinit std::atomic<Profile*> the_profile = nullptr;

}  // namespace ductile::runtime
