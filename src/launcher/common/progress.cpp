#include "launcher/common/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace ductile::launcher {
namespace {

constexpr os::Nanoseconds silence_on_terminal = 500 * os::millisecond;
constexpr os::Nanoseconds silence_in_log = 2 * os::second;
constexpr os::Nanoseconds log_interval = 30 * os::second;

}  // namespace

Progress::Progress(std::string activity)
    : activity_(std::move(activity)),
      is_terminal_(::isatty(STDERR_FILENO) != 0),
      next_look_(started_ + (is_terminal_ ? silence_on_terminal : silence_in_log)) {}

Progress::~Progress() {
  if (is_terminal_ && last_shown_ != 0) {
    std::fputs("\r\x1b[K", stderr);
  }
}

bool Progress::is_due() const {
  return os::now() >= next_look_;
}

void Progress::update(const ProgressStage& stage) {
  if (!is_due()) {
    return;
  }
  const os::Nanoseconds now = os::now();
  next_look_ = now + interval;
  if (!is_terminal_ && last_shown_ != 0 && stage.phase == shown_phase_ && now - last_shown_ < log_interval) {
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

}  // namespace ductile::launcher
