#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "control/protocol/diagnosis_messages.hpp"
#include "os/clock.hpp"

namespace ductile::runtime {

/// What `mpiexec --profile` counts in a process. Any thread may use it.
class Profile : Pinned {
 public:
  /// `rank` is the peer's ordinal in the job, not its rank in a communicator.
  struct Message {
    Bytes size = 0;
    std::optional<std::uint32_t> rank;
  };

  /// A function is an index into `names`.
  explicit Profile(std::span<const char* const> names) : names_(names), functions_(names.size()) {}

  /// It returns the time, which `end_call` takes. The thread that has made the profile is the main one.
  os::Nanoseconds begin_call(int function);
  void end_call(int function, os::Nanoseconds began);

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
  std::thread::id main_thread_ = std::this_thread::get_id();
  std::atomic<os::Nanoseconds> main_time_ = 0;
  /// The main thread's call that is under way, or -1.
  std::atomic<int> main_call_ = -1;
  std::atomic<os::Nanoseconds> main_call_began_ = 0;
  mutable std::mutex mutex_;
  std::array<std::uint64_t, 65> sizes_{};
  std::map<std::uint32_t, Bytes> sent_;
  std::map<std::uint64_t, Message> requests_;
};

/// Null unless the process is profiled and has started MPI.
inline constinit std::atomic<Profile*> the_profile = nullptr;

}  // namespace ductile::runtime
