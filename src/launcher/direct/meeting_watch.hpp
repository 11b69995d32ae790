#pragma once

#include <unistd.h>

#include <future>
#include <optional>
#include <thread>

#include "launcher/common/command_error.hpp"
#include "os/background_thread.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

/// Watches a task's wait in PMI for the other tasks, which under srun lasts for ever if one of them has
/// ended. It warns after a minute, and ends the process at the time limit.
class MeetingWatch : Pinned {
 public:
  MeetingWatch(bool warns, std::optional<os::Nanoseconds> time_limit)
      : thread_(os::make_background_thread([=, over = over_.get_future().share()] {
          constexpr os::Nanoseconds time_to_warn = 60 * os::second;
          const auto lasts = [&, start = std::chrono::steady_clock::now()](os::Nanoseconds time) {
            return over.wait_until(start + std::chrono::nanoseconds(time)) == std::future_status::timeout;
          };
          if (lasts(std::min(time_to_warn, time_limit.value_or(os::never))) && warns) {
            tell_user(
                "not all tasks have started their MPI program yet; with srun -K, a task that fails ends the "
                "job");
          }
          if (time_limit && lasts(*time_limit)) {
            ::_exit(control::exit_status::time_limit);
          }
        })) {}

  ~MeetingWatch() {
    over_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> over_;
  std::thread thread_;
};

}  // namespace ductile::launcher
