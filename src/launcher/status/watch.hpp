#pragma once

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <string>

#include "base/function_ref.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/requests/status_client.hpp"

namespace ductile::launcher {

/// Draws over the old lines, since clearing the screen first would flicker. The top must not scroll away, so
/// the text is cut to the screen's height and width.
inline std::string as_screen(const std::string& text, std::size_t height) {
  std::vector<std::string> lines = split(text, "\n");
  if (height > 2 && lines.size() >= height) {
    const std::size_t hidden = lines.size() - (height - 2);
    lines.resize(height - 2);
    lines.push_back(fmt::format("and {} more lines", hidden));
  }
  std::string screen = "\x1b[?7l\x1b[H";
  for (const std::string& line : lines) {
    screen += line + "\x1b[K\n";
  }
  return screen + "\x1b[J\x1b[?7h";
}

/// `ductile status --watch`: prints the status each second, until the job ends. If `redraws` is set and the
/// output is a terminal, each status replaces the one before.
inline void watch_job(const JobStatus& first, FunctionRef<std::string(const JobStatus&)> describe,
                      bool redraws) {
  const JobSummary& job = first.summary;
  // Another job may take the name once this one has ended.
  for (std::optional<JobStatus> status = first; status && status->summary.pid == job.pid;
       status = ask_job(job.name, AskRanks{})) {
    winsize size{};
    const bool is_screen = redraws && ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    print(is_screen ? as_screen(describe(*status), size.ws_row) : describe(*status));
    ::sleep(1);
  }
}

}  // namespace ductile::launcher
