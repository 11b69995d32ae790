#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "os/clock.hpp"

namespace ductile::control {

struct Host {
  enum class State : std::uint8_t {
    /// It has no agent until it is needed.
    spare,
    in_use,
    /// Its processes have left. It is given back once the store is off it, unless others come first.
    emptied,
    evacuating,
    /// Lost, given back for good, or, if it is mpiexec's, not among those that the job was given.
    gone,
  };

  std::string name;
  /// Known once the host has an agent, as is `store_capacity`.
  std::uint32_t processors = 1;
  /// How much of the host's memory the store may take.
  Bytes store_capacity = 0;
  /// How many processes it is meant for.
  std::uint32_t slots = 1;
  State state = State::spare;
  /// Whether a scheduler takes it back when the job lets go of it.
  bool is_rented = false;

  bool is_usable() const { return state <= State::emptied; }
  bool has_agent() const { return state != State::spare && state != State::gone; }
  bool has_answered() const { return store_capacity > 0; }
};

/// Whether two names of hosts differ at most in case and in a domain that one of them lacks.
inline bool name_one_host(std::string_view first, std::string_view second) {
  if (first.size() > second.size()) {
    std::swap(first, second);
  }
  const auto lowered = [](unsigned char letter) { return std::tolower(letter); };
  const bool is_short_form = first.size() < second.size() && second[first.size()] == '.' &&
                             first.find_first_not_of("0123456789.") != std::string_view::npos;
  return (first.size() == second.size() || is_short_form) &&
         std::ranges::equal(first, second.substr(0, first.size()), {}, lowered, lowered);
}

/// What a process runs and where, as indices into the job's programs and hosts.
struct Seat {
  std::uint32_t program = 0;
  HostId host{};
};

/// What becomes of the job when a process is killed.
enum class OnFailure : std::uint8_t {
  /// Within a Reinit region the process is replaced. Elsewhere the job ends.
  abort,
  /// The same within a region. Elsewhere the others go on, and get errors.
  carry_on,
  /// Like `abort`, except that a region goes on without the process.
  shrink,
  /// Like `abort`, except that where the job would end it returns to its newest checkpoint.
  restart,
};

inline constexpr std::uint32_t max_processes = 1 << 17;

struct Limits {
  std::uint32_t max_recoveries = 100;
  std::optional<os::Nanoseconds> time;
  /// How long ranks may take to end once they have been asked to.
  os::Nanoseconds grace_period = 5 * os::second;
  OnFailure on_failure = OnFailure::abort;
  /// Growth beyond this is declined.
  std::optional<std::uint32_t> processes;
};

/// All that the controller knows of a job before it starts.
struct JobPlan {
  std::vector<Host> hosts;
  /// For the processes that start the job, by their ranks.
  std::vector<Seat> seats;
  Limits limits;
  JobNumber number{};
};

}  // namespace ductile::control
