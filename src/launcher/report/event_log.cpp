#include "launcher/report/event_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "launcher/common/files.hpp"
#include "launcher/common/json.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

double as_seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(std::chrono::floor<std::chrono::microseconds>(time)).count();
}

/// Whether the file's last line is cut short, as a full disk leaves it.
bool ends_within_a_line(const std::string& path) {
  const os::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  char last = '\n';
  return ::lseek(file.get(), -1, SEEK_END) >= 0 && ::read(file.get(), &last, 1) == 1 && last != '\n';
}

}  // namespace

EventLog::EventLog(std::string path) : path_(std::move(path)) {
  if (!path_.empty()) {
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
    file_ = os::Descriptor(
        os::check(::open(path_.c_str(), flags, 0666), fmt::format("open the events file '{}'", path_)));
    if (ends_within_a_line(path_)) {
      write_fully(file_.get(), "\n");
    }
  }
}

void EventLog::write(const std::string& job, const control::Record& record) {
  if (!file_) {
    return;
  }
  Json event{{"event", record.event},
             {"time", as_seconds(std::chrono::system_clock::now().time_since_epoch())},
             {"seconds", as_seconds(std::chrono::nanoseconds(os::now() - started_))},
             {"job", job}};
  for (const auto& detail : record.details) {
    std::visit([&](const auto& value) { event[detail.first] = value; }, detail.second);
  }
  os::Descriptor file = std::move(file_);
  write_text(file, as_line(event), path_);
  file_ = std::move(file);
}

}  // namespace ductile::launcher
