// How a Playback treats a file to which the job has only appended. Others may append to it too, even now.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/checked.hpp"
#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "os/clock.hpp"
#include "os/system_error.hpp"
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

/// Takes a Linux file lease, which holds up all who open the file, but is granted only if nobody has it open.
bool try_to_take_lease(const OpenFile& file) {
  // The signal that asks for the lease back would by default end the process.
  ::fcntl(file.get(), F_SETSIG, SIGURG);
  for (const os::Nanoseconds deadline = os::now() + os::second; os::now() < deadline;
       ::usleep(pause_length)) {
    if (::fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0) {
      return true;
    }
  }
  return false;
}

/// Hands over the file's bytes in those ranges, in order and piece by piece.
void for_each_piece(const OpenFile& file, const std::vector<Range>& ranges,
                    FunctionRef<void(std::span<const std::byte>)> take) {
  std::vector<std::byte> bytes;
  for (Range range : ranges) {
    for (; range.start < range.end; range.start += bytes.size()) {
      bytes.resize(std::min(range.size(), 4 * mebibyte));
      file.read(range.start, bytes);
      take(bytes);
    }
  }
}

void extend_copy(const OpenFile& copy, const OpenFile& file, std::uint64_t end) {
  const Range latest{copy.status().stamp.size, end};
  if (latest.start < latest.end) {
    copy.copy_from(file, latest);
    copy.resize(latest.end);
    copy.sync();
  }
}

/// Whether an earlier restart had already taken the job's bytes out when it was killed. Others may have
/// appended since.
bool is_already_removed(const OpenFile& file, const OpenFile& copy, std::uint64_t start,
                        const RangeSet& own) {
  const Range whole{0, copy.status().stamp.size};
  if (file.status().stamp.size >= whole.end && file.checksum_of_tail(whole) == copy.checksum_of_tail(whole)) {
    return false;
  }
  bool is_alike = true;
  std::vector<std::byte> present;
  for_each_piece(copy, own.gaps_in({start, whole.end}), [&](std::span<const std::byte> expected) {
    present.resize(expected.size());
    is_alike =
        is_alike && file.read(start, present) == present.size() && std::ranges::equal(present, expected);
    start += present.size();
  });
  return is_alike;
}

/// Takes the job's bytes out while others go on appending. ext4 and XFS can remove whole blocks from a file's
/// middle in one step. So the job's bytes are padded to whole blocks, and the others' are moved behind them.
bool try_to_collapse(const std::string& path, const OpenFile& file, const OpenFile& copy, std::uint64_t start,
                     const RangeSet& own) {
  const OpenFile in_place(path, O_RDWR);
  const auto collapse = [&](std::uint64_t offset, std::uint64_t size) {
    return ::fallocate(in_place.get(), FALLOC_FL_COLLAPSE_RANGE, static_cast<off_t>(offset),
                       static_cast<off_t>(size));
  };
  struct stat status {};
  ::fstat(file.get(), &status);
  const std::uint64_t block = status.st_blksize;
  const std::uint64_t size = status.st_size;
  std::uint64_t own_size = size - start;
  for (const Range foreign : own.gaps_in({start, size})) {
    own_size -= foreign.size();
  }
  // The hole may not reach the file's end. Only a file system that can collapse answers a range beyond the
  // end with EINVAL.
  if (own_size == size - start || own.list().empty() || own.list().back().end > size ||
      collapse(round_up(2 * size + 1024 * mebibyte, block), block) == 0 || errno != EINVAL) {
    return false;
  }
  const std::string padding(block - own_size % block, '\n');
  if (::write(file.get(), padding.data(), padding.size()) != std::ssize(padding)) {
    os::fail_with_errno(fmt::format("write '{}'", path));
  }
  const std::uint64_t end = ::lseek(file.get(), 0, SEEK_CUR) - padding.size();
  extend_copy(copy, file, end);
  const Range hole{start / block * block, start / block * block + own_size + padding.size()};
  std::uint64_t place = hole.end;
  const auto put = [&](std::span<const std::byte> bytes) {
    in_place.write(std::exchange(place, place + bytes.size()), bytes);
  };
  for_each_piece(file, {{hole.start, start}}, put);
  for_each_piece(copy, own.gaps_in({start, end}), put);
  os::check(collapse(hole.start, hole.size()), fmt::format("take the job's lines out of '{}'", path));
  in_place.sync();
  return true;
}

}  // namespace

Playback::OtherWriters Playback::find_other_writers(const std::string& path, PathHistory& history,
                                                    bool is_own) const {
  const std::optional<AppendSummary>& left = history.final_state;
  const std::optional<std::string> copy = is_repeated_ ? aside_.find_copy(path) : std::nullopt;
  const OpenFile file(copy.value_or(path), O_RDONLY);
  const std::uint64_t size = file.status().stamp.size;
  const std::uint64_t old_size = history.file ? history.file->stamp.size : 0;
  const bool is_edited =
      !copy && (size < old_size || (left && !is_own &&
                                    (size < left->final_size ||
                                     file.checksum_of_tail({0, left->final_size}) != left->final_checksum)));
  // After a crash, the file's end is taken for the job's unless there is a sign of another writer.
  const bool is_shared_at_crash =
      !left && (history.has_other_appender || is_edited ||
                (!history.is_copied && file.status().stamp.modified > history.last_use));
  if (std::vector<AppendedRun> runs = history.runs;
      (left || is_shared_at_crash) && !runs.empty() && try_to_locate(file, runs)) {
    RangeSet own;
    for (const AppendedRun& run : runs) {
      own.add(run.range);
    }
    const std::uint64_t start = own.list().front().start;
    if (is_edited || is_shared_at_crash || start < old_size || runs != history.runs) {
      history.appended = own;
      if (history.file) {
        history.file->stamp.size = start;
      }
      return OtherWriters::appenders;
    }
  }
  const bool has_foreign_bytes = !history.appended.gaps_in({old_size, size}).empty();
  return is_edited ? OtherWriters::editor : has_foreign_bytes ? OtherWriters::appenders : OtherWriters::none;
}

void Playback::check_appended_file(const std::string& path, PathHistory& history, bool is_own) {
  PathHistory trial = history;
  OtherWriters others = find_other_writers(path, trial, is_own);
  if (others != OtherWriters::none && ::access(path.c_str(), W_OK) == 0) {
    shared_logs_.emplace(path, open_and_lock(path));
    others = find_other_writers(path, history, false);
  } else if (others != OtherWriters::none) {
    others = OtherWriters::editor;
  }
  if (others == OtherWriters::appenders && history.is_copied && history.final_state &&
      examine(path)->stamp.size > history.final_state->final_size) {
    refuse_change_in_copy(path);
  }
  if (others == OtherWriters::appenders) {
    warnings_.push_back(fmt::format(
        "something other than the job has appended to '{}'; that part stays{}", path,
        history.is_sealed ? ""
                          : ", and so may what the job appended in the last moments before it was killed"));
    return;
  }
  shared_logs_.erase(path);
  if (others == OtherWriters::editor || !is_own) {
    warnings_.push_back(fmt::format("'{}', to which the job appends, has been changed by something else{}",
                                    path, others == OtherWriters::editor ? ", and stays as it is" : ""));
  }
  if (others == OtherWriters::editor) {
    history = {};
  }
}

/// The other writers' latest lines are fetched just before the cut, and all their lines are put back by
/// appending.
void Playback::remove_own_appends(const std::string& path, const PathHistory& history) {
  const auto held = shared_logs_.extract(path);
  const OpenFile& file = held.mapped();
  const std::uint64_t old_size = history.file ? history.file->stamp.size : 0;
  const OpenFile copy(aside_.find_copy(path).value(), O_RDWR);
  if (is_repeated_ && is_already_removed(file, copy, old_size, history.appended)) {
    return;
  }
  const std::uint64_t size_before = file.status().stamp.size;
  if (!try_to_take_lease(file)) {
    if (try_to_collapse(path, file, copy, old_size, history.appended)) {
      return;
    }
    // A cut loses what is appended just before it, so the file must at least have been quiet for a second.
    if (file.status().stamp.size != size_before) {
      warnings_.push_back(
          fmt::format("something else is appending to '{}' right now, so it stays as it is, and the job's "
                      "lines come twice",
                      path));
      return;
    }
  }
  for (std::uint64_t end = 0; (end = file.status().stamp.size) > copy.status().stamp.size;) {
    extend_copy(copy, file, end);
  }
  file.resize(old_size);
  for_each_piece(copy, history.appended.gaps_in({old_size, copy.status().stamp.size}),
                 [&](std::span<const std::byte> bytes) { file.write(0, bytes); });
  file.sync();
}

}  // namespace ductile::undo
