#include "launcher/report/job_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "base/error_of.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/json.hpp"
#include "launcher/common/text.hpp"
#include "launcher/report/profile_event.hpp"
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

Json begin_event(const std::string& name, os::Nanoseconds started, const std::string& job) {
  return {{"event", name},
          {"time", as_seconds(std::chrono::system_clock::now().time_since_epoch())},
          {"seconds", as_seconds(std::chrono::nanoseconds(os::now() - started))},
          {"job", job}};
}

}  // namespace

JobLog::JobLog(EventLoop& loop, JobOutput& output, std::string events_path)
    : output_(output),
      events_path_(std::move(events_path)),
      progress_timer_(loop, [this] { update_progress(); }) {
  if (!events_path_.empty()) {
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
    events_file_ = os::Descriptor(os::check(::open(events_path_.c_str(), flags, 0666),
                                            fmt::format("open the events file '{}'", events_path_)));
    if (ends_within_a_line(events_path_)) {
      write_fully(events_file_.get(), "\n");
    }
  }
}

void JobLog::tell_user(const std::string& text) {
  end_progress();
  output_.report(text);
}

void JobLog::tell_user_lines(const std::string& lines) {
  for (const std::string& line : split(lines, "\n")) {
    tell_user(line);
  }
}

void JobLog::record(const control::Record& record) {
  if (!events_file_) {
    return;
  }
  Json event = begin_event(record.event, started_, job_name_);
  for (const auto& detail : record.details) {
    std::visit([&](const auto& value) { event[detail.first] = value; }, detail.second);
  }
  write_event(as_line(event));
}

void JobLog::write_event(const std::string& line) {
  if (const auto error = error_of([&] { write_text(events_file_, line, events_path_); })) {
    events_file_ = {};
    output_.report(fmt::format("{}; later events are lost", error->what()));
  }
}

void JobLog::tell_of_crash(const std::string& who, const Crash& crash) {
  constexpr std::size_t most_backtraces = 3;
  if (backtraces_.size() == most_backtraces || !backtraces_.insert(crash.frames).second) {
    return;
  }
  tell_user(fmt::format("{} got {}, in:", who, crash.cause));
  // Of a recursion, each place is shown once.
  for (auto frame = crash.frames.begin(); frame != crash.frames.end();) {
    const auto next =
        std::find_if(frame, crash.frames.end(), [&](const std::string& other) { return other != *frame; });
    tell_user(fmt::format("  {}{}", *frame, next - frame > 1 ? fmt::format(", {} times", next - frame) : ""));
    frame = next;
  }
}

void JobLog::conclude_profile() {
  if (profile_.empty()) {
    return;
  }
  tell_user_lines(summarize(profile_));
  for (const auto& [rank, own] : profile_) {
    Json event = begin_event("profile", started_, job_name_);
    event["rank"] = rank;
    add_profile(event, own);
    if (events_file_) {
      write_event(as_line(event));
    }
  }
  if (events_file_) {
    tell_user(fmt::format("`ductile report {} -o profile.html` draws it", quote_for_shell(events_path_)));
  }
}

void JobLog::show_progress(std::string activity) {
  progress_.emplace(std::move(activity));
  update_progress();
}

void JobLog::update_progress() {
  if (progress_) {
    progress_->update({});
    progress_timer_.start(Progress::interval);
  }
}

}  // namespace ductile::launcher
