#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/pinned.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

/// How far a long operation has come.
struct ProgressStage {
  /// As "writing". It may be empty.
  std::string phase;
  /// As "1.2 GiB". It may be empty.
  std::string amount;
};

/// Shows the progress of a long operation on standard error. On a terminal that is one line, which is redrawn
/// and finally erased. A log gets a line for each phase and each half minute. An operation that ends quickly
/// shows nothing.
class Progress : Pinned {
 public:
  static constexpr os::Nanoseconds interval = 250 * os::millisecond;

  /// `activity` is as "saving melt".
  explicit Progress(std::string activity)
      : activity_(std::move(activity)),
        is_terminal_(::isatty(STDERR_FILENO) != 0),
        next_look_(started_ + (is_terminal_ ? silence_on_terminal : silence_in_log)) {}

  ~Progress() {
    if (is_terminal_ && last_shown_ != 0) {
      std::fputs("\r\x1b[K", stderr);
    }
  }

  /// Whether it is time for an update. A caller checks this first if the stage is costly to find.
  bool is_due() const { return os::now() >= next_look_; }

  void update(const ProgressStage& stage) {
    if (!is_due()) {
      return;
    }
    const os::Nanoseconds now = os::now();
    next_look_ = now + interval;
    if (!is_terminal_ && last_shown_ != 0 && stage.phase == shown_phase_ &&
        now - last_shown_ < log_interval) {
      return;
    }
    std::string line = activity_ + ": ";
    for (const std::string& part : {stage.phase, stage.amount}) {
      line += part.empty() ? "" : part + ", ";
    }
    line += fmt::format("{} s", (now - started_) / os::second);
    // The escapes turn wrapping off, since a wrapped line could not be redrawn.
    std::fputs((is_terminal_ ? "\r\x1b[K\x1b[?7l" + line + "\x1b[?7h" : line + '\n').c_str(), stderr);
    last_shown_ = now;
    shown_phase_ = stage.phase;
  }

 private:
  static constexpr os::Nanoseconds silence_on_terminal = 500 * os::millisecond;
  static constexpr os::Nanoseconds silence_in_log = 2 * os::second;
  static constexpr os::Nanoseconds log_interval = 30 * os::second;

  std::string activity_;
  bool is_terminal_;
  os::Nanoseconds started_ = os::now();
  os::Nanoseconds next_look_;
  /// 0 until something has been shown.
  os::Nanoseconds last_shown_ = 0;
  std::string shown_phase_;
};

}  // namespace ductile::launcher
