// How a Playback treats a file to which the job has only appended. Others may append to it too, even now.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/ids.hpp"
#include "os/clock.hpp"
#include "undo/log/appended_runs.hpp"
#include "undo/playback/playback.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo {
namespace {

constexpr useconds_t pause_length = 1000;

/// Keeps other jobs' restarts off the file. A program's own lock on all of it is not waited for long. The
/// file is closed meanwhile, so that the lock's holder can get a lease.
OpenFile open_and_lock(const std::string& path) {
  for (const os::Nanoseconds deadline = os::now() + 20 * os::second;; ::usleep(5 * pause_length)) {
    OpenFile file(path, O_RDWR | O_APPEND);
    struct flock far_byte {
      .l_type = F_WRLCK, .l_start = to_the_end, .l_len = 1
    };
    if (::fcntl(file.get(), F_OFD_SETLK, &far_byte) == 0 || errno != EAGAIN || os::now() > deadline) {
      return file;
    }
  }
}

/// A cut loses what is appended just before it. A lease holds up all who open the file, but is granted only
/// if nobody has it open. Otherwise it must do that the file has been quiet for a second.
bool try_to_hold_off_writers(const OpenFile& file) {
  // The signal that asks for the lease back would by default end the process.
  ::fcntl(file.get(), F_SETSIG, SIGURG);
  const std::uint64_t size = file.status().stamp.size;
  for (const os::Nanoseconds deadline = os::now() + os::second; os::now() < deadline;
       ::usleep(pause_length)) {
    if (::fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0) {
      return true;
    }
  }
  return file.status().stamp.size == size;
}

}  // namespace

Playback::Company Playback::find_company(const std::string& path, PathHistory& history, bool is_own) const {
  const std::optional<Growth>& left = history.final_state;
  const std::optional<std::string> copy = is_repeated_ ? aside_.find_copy(path) : std::nullopt;
  const OpenFile file(copy.value_or(path), O_RDONLY);
  const std::uint64_t size = file.status().stamp.size;
  const std::uint64_t old_size = history.file ? history.file->stamp.size : 0;
  const bool is_edited =
      !copy && (size < old_size || (left && !is_own &&
                                    (size < left->final_size ||
                                     file.checksum_of_tail({0, left->final_size}) != left->final_checksum)));
  if (std::vector<AppendedRun> runs = history.runs; !runs.empty() && try_to_locate(file, runs)) {
    RangeSet own;
    for (const AppendedRun& run : runs) {
      own.add(run.range);
    }
    const std::uint64_t start = own.list().front().start;
    // After a crash, the file's end is taken for the job's unless there is a sign of another writer.
    const bool is_shared_at_crash =
        !left && (std::ranges::any_of(runs, &AppendedRun::follows_other_writer) ||
                  (!history.is_copied && file.status().stamp.modified > history.last_use));
    if (is_edited || is_shared_at_crash || start < old_size || runs != history.runs) {
      history.appended = own;
      if (history.file) {
        history.file->stamp.size = start;
      }
      return Company::appenders;
    }
  }
  return is_edited                                                     ? Company::editor
         : left && !history.appended.gaps_in({old_size, size}).empty() ? Company::appenders
                                                                       : Company::none;
}

void Playback::check_appended_file(const std::string& path, PathHistory& history, bool is_own) {
  PathHistory trial = history;
  Company company = find_company(path, trial, is_own);
  if (company != Company::none && ::access(path.c_str(), W_OK) == 0) {
    shared_logs_.emplace(path, open_and_lock(path));
    company = find_company(path, history, false);
  } else if (company != Company::none) {
    company = Company::editor;
  }
  if (company == Company::appenders) {
    warnings_.push_back(
        fmt::format("something other than the job has appended to '{}'; that part stays", path));
    return;
  }
  shared_logs_.erase(path);
  if (company == Company::editor || !is_own) {
    warnings_.push_back(fmt::format("'{}', to which the job appends, has been changed by something else{}",
                                    path, company == Company::editor ? ", and stays as it is" : ""));
  }
  if (company == Company::editor) {
    history = {};
  }
}

/// The others' latest lines are fetched just before the cut, and all are put back by appending.
void Playback::remove_own_appends(const std::string& path, const PathHistory& history) {
  const auto held = shared_logs_.extract(path);
  const OpenFile& file = held.mapped();
  if (!try_to_hold_off_writers(file)) {
    warnings_.push_back(fmt::format(
        "something else is appending to '{}' right now, so it stays as it is, and the job's lines come twice",
        path));
    return;
  }
  const std::uint64_t old_size = history.file ? history.file->stamp.size : 0;
  const OpenFile copy(aside_.find_copy(path).value(), O_RDWR);
  for (Range latest;
       latest = {copy.status().stamp.size, file.status().stamp.size}, latest.start < latest.end;) {
    copy.copy_from(file, latest);
    copy.resize(latest.end);
    copy.sync();
  }
  file.resize(old_size);
  std::vector<std::byte> bytes;
  for (Range foreign : history.appended.gaps_in({old_size, copy.status().stamp.size})) {
    for (; foreign.start < foreign.end; foreign.start += bytes.size()) {
      bytes.resize(std::min(foreign.size(), 4 * mebibyte));
      copy.read(foreign.start, bytes);
      file.write(0, bytes);
    }
  }
  file.sync();
}

}  // namespace ductile::undo
