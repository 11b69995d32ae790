// Brings back the descriptors that descriptors.cpp has listed.

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "image/capture/descriptors.hpp"
#include "image/capture/inheritance.hpp"
#include "image/file_locks.hpp"
#include "image/text_scanner.hpp"

namespace ductile::image {
namespace {

/// A descriptor on which reading and writing fail. A plain /dev/null would pass for an empty file, and
/// swallow what is written.
int open_unusable() {
  return ::open("/dev/null", O_PATH);
}

int or_unusable(int descriptor) {
  return descriptor >= 0 ? descriptor : open_unusable();
}

/// No saved descriptor has been put at this number yet. So if it is open, it was inherited from whoever
/// started the launcher.
int open_inherited_output(const OpenFile& file) {
  struct stat status {};
  const bool is_alike = ::fstat(file.number, &status) == 0 &&
                        (status.st_mode & S_IFMT) == (file.mode & S_IFMT) &&
                        (::fcntl(file.number, F_GETFL) & O_ACCMODE) == O_WRONLY;
  return is_alike ? file.number : open_unusable();
}

/// The timer's fdinfo reads like "clockid: 1 ticks: 0 settime flags: 00 it_value: (4, 500) it_interval: (5,
/// 0)".
void set_timer_again(const OpenFile& timer) {
  TextScanner words(timer.details);
  const std::uint64_t ticks = words.after("ticks:").number();
  itimerspec setting{};
  for (timespec* time : {&setting.it_value, &setting.it_interval}) {
    time->tv_sec = static_cast<time_t>(words.after("(").number());
    time->tv_nsec = static_cast<long>(words.number());
  }
  // An expired timer reads as 0, since the kernel rearms it only when it is read.
  if (ticks > 0 && setting.it_value.tv_sec == 0 && setting.it_value.tv_nsec == 0) {
    setting.it_value = setting.it_interval;
  }
  ::timerfd_settime(timer.number, 0, &setting, nullptr);
  constexpr auto set_ticks = _IOW('T', 0, std::uint64_t);
  ::ioctl(timer.number, set_ticks, &ticks);
}

int open_event_counter(const OpenFile& file) {
  const bool is_semaphore = TextScanner(file.details).after("eventfd-semaphore:").number() != 0;
  const int counter = ::eventfd(0, is_semaphore ? EFD_SEMAPHORE : 0);
  ::eventfd_write(counter, TextScanner(file.details).after("eventfd-count:").number(16));
  return counter;
}

int open_by_name(const char* path, const OpenFile& file) {
  const int descriptor = ::open(path, file.flags & ~(O_TMPFILE | O_NOFOLLOW));
  if (descriptor >= 0 && file.offset > 0) {
    ::lseek(descriptor, file.offset, SEEK_SET);
  }
  return descriptor;
}

class Reopener {
 public:
  Reopener(CaptureContext& context, std::span<const OpenFile> files, const Handover& handover,
           const ParkedThread* threads)
      : context_(context),
        files_(files),
        handover_(handover),
        threads_(threads),
        first_free_(std::max(3, files.empty() ? 0 : files.back().number + 1)),
        pipes_(files.size(), {-1, -1}, &context.scratch_memory()),
        descriptions_(&context.scratch_memory()) {
    for (int number = 0; number < 3; ++number) {
      streams_[number] = move_above_program(number);
    }
    const auto* given = reinterpret_cast<const std::int32_t*>(handover.description_descriptors);
    for (const OpenFile& file : files) {
      if (file.kind == OpenFile::Kind::inherited || file.kind == OpenFile::Kind::of_tree) {
        descriptions_.push_back(given[file.link] < 0 ? -1 : copy_above_program(given[file.link]));
      }
    }
    for (std::size_t index = 0; index < descriptions_.size(); ++index) {
      ::close(given[index]);
    }
  }

  void reopen(const OpenFile& file) {
    const int descriptor = open(file);
    if (descriptor < 0 || (descriptor != file.number && ::dup2(descriptor, file.number) < 0)) {
      // Put standard error back, so that the error message is seen.
      const int cause = errno;
      ::dup2(streams_[STDERR_FILENO], STDERR_FILENO);
      errno = cause;
      context_.check(-1, "reopen", file.path);
    }
    if (descriptor != file.number) {
      ::close(descriptor);
    }
    ::fcntl(file.number, F_SETFD, file.closes_on_exec ? FD_CLOEXEC : 0);
    if (file.kind >= OpenFile::Kind::pipe) {
      ::fcntl(file.number, F_SETFL, file.flags);
    }
  }

  /// Closes the temporary descriptors, and whatever else the new launcher has left open. The next checkpoint
  /// would take those for the program's own.
  void finish() {
    for (const int descriptor : context_.list_numbers("/proc/self/fd")) {
      if (!std::ranges::binary_search(files_, descriptor, {}, &OpenFile::number)) {
        ::close(descriptor);
      }
    }
  }

 private:
  /// These give a number above all of the program's.
  int copy_above_program(int descriptor) {
    return static_cast<int>(
        context_.check(::fcntl(descriptor, F_DUPFD_CLOEXEC, first_free_), "open as many files as it had"));
  }

  int move_above_program(int descriptor) {
    const int copy = copy_above_program(descriptor);
    ::close(descriptor);
    return copy;
  }

  int open(const OpenFile& file) {
    const auto* objects = reinterpret_cast<const std::int32_t*>(handover_.object_descriptors);
    switch (file.kind) {
      case OpenFile::Kind::placeholder:
        return ::open("/dev/null", O_RDWR);
      case OpenFile::Kind::unusable:
        return open_unusable();
      case OpenFile::Kind::inherited_output:
        return open_inherited_output(file);
      case OpenFile::Kind::stream:
        return ::dup(streams_[file.link]);
      case OpenFile::Kind::duplicate:
        return ::dup(file.link);
      case OpenFile::Kind::named:
        return open_by_name(file.path.data(), file);
      case OpenFile::Kind::kernel_file:
        return or_unusable(open_by_name(file.path.data(), file));
      case OpenFile::Kind::own_kernel_file:
        return open_own_kernel_file(file);
      case OpenFile::Kind::inherited:
      case OpenFile::Kind::of_tree:
        return descriptions_[file.link] < 0 ? open_unusable() : ::dup(descriptions_[file.link]);
      case OpenFile::Kind::hung_up_socket:
        return open_hung_up_socket(file);
      case OpenFile::Kind::object:
        return open_by_name(path_in_agent(static_cast<pid_t>(handover_.holder_pid), objects[file.object]),
                            file);
      case OpenFile::Kind::pipe:
        return open_pipe_end(file);
      case OpenFile::Kind::socket:
        return open_socket(file);
      case OpenFile::Kind::timer:
        return ::timerfd_create(static_cast<clockid_t>(TextScanner(file.details).after("clockid:").number()),
                                0);
      case OpenFile::Kind::event_counter:
        return open_event_counter(file);
      case OpenFile::Kind::event_poll:
        return ::epoll_create1(0);
    }
    return -1;
  }

  int open_own_kernel_file(const OpenFile& file) {
    std::array<char, PATH_MAX> path{};
    if (file.link == 0) {
      fmt::format_to_n(path.data(), path.size() - 1, "/proc/self{}", file.path);
    } else if (const ParkedThread* thread = find_parked(threads_, file.link)) {
      fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/task/{}{}", thread->new_id, file.path);
    }
    return or_unusable(open_by_name(path.data(), file));
  }

  int open_hung_up_socket(const OpenFile& file) {
    std::array<int, 2> ends{};
    context_.check(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "open a pair of sockets");
    if (!file.contents.empty()) {
      // The old peer may have had a larger buffer than the default.
      const int room = INT_MAX;
      ::setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    }
    fill_socket(file, ends[1]);
    ::close(ends[1]);
    return ends[0];
  }

  int open_pipe_end(const OpenFile& file) {
    std::array<int, 2>& ends = pipes_[file.link];
    if (ends[0] < 0) {
      context_.check(::pipe2(ends.data(), O_NONBLOCK), "open a pipe");
      ends = {move_above_program(ends[0]), move_above_program(ends[1])};
      ::fcntl(ends[1], F_SETPIPE_SZ, file.capacity);
      const std::string_view contents = file.contents;
      if (::write(ends[1], contents.data(), contents.size()) != static_cast<ssize_t>(contents.size())) {
        context_.fail("cannot fill the pipe with descriptor {}", file.number);
      }
    }
    return ::dup(ends[(file.flags & O_ACCMODE) == O_RDONLY ? 0 : 1]);
  }

  int open_socket(const OpenFile& file) {
    const OpenFile& other = files_[file.link];
    std::array<int, 2>& ends = pipes_[std::min(file.link, other.link)];
    if (ends[0] < 0) {
      context_.check(::socketpair(AF_UNIX, file.socket_type, 0, ends.data()), "open a pair of sockets");
      ends = {move_above_program(ends[0]), move_above_program(ends[1])};
    }
    const int own = file.link < other.link ? 1 : 0;
    fill_socket(file, ends[1 - own]);
    return ::dup(ends[own]);
  }

  /// Sends the socket's unread bytes from its `peer`.
  void fill_socket(const OpenFile& file, int peer) {
    const auto size = static_cast<ssize_t>(file.contents.size());
    if (size > 0 && ::send(peer, file.contents.data(), size, MSG_DONTWAIT) != size) {
      context_.fail("cannot fill the socket with descriptor {}", file.number);
    }
  }

  CaptureContext& context_;
  std::span<const OpenFile> files_;
  const Handover& handover_;
  const ParkedThread* threads_;
  int first_free_;
  std::array<int, 3> streams_{};
  /// For each entry that is the first to hold a pipe or a pair of sockets, the two ends.
  CaptureVector<std::array<int, 2>> pipes_;
  /// What the launcher has opened for each of the image's descriptions, or -1.
  CaptureVector<int> descriptions_;
};

/// Of the processes that share an epoll instance, each adds the descriptors that it has itself.
void watch_again(const OpenFile& poll, std::span<const OpenFile> files) {
  for (TextScanner words(poll.details); words.find("tfd:");) {
    const auto target = std::ranges::find(files, static_cast<int>(words.number()), &OpenFile::number);
    epoll_event event{.events = static_cast<std::uint32_t>(words.after("events:").number(16))};
    event.data.u64 = words.after("data:").number(16);
    if (const std::uint64_t inode = words.after("ino:").number(16);
        target != files.end() && target->identity.inode == inode) {
      // This fails for a placeholder, which is never ready anyway.
      ::epoll_ctl(poll.number, EPOLL_CTL_ADD, target->number, &event);
    }
  }
}

void lock_again(CaptureContext& context, const OpenFile& file) {
  using Kind = OpenFile::Kind;
  // The launcher has taken the locks of a description that it has opened.
  if (file.kind == Kind::named || file.kind == Kind::object) {
    context.check(take_locks(file.number, file.details, LockOwner::description), "lock", file.path);
  }
  if (file.kind == Kind::named || file.kind == Kind::object || file.kind == Kind::inherited ||
      file.kind == Kind::of_tree) {
    context.check(take_locks(file.number, file.details, LockOwner::process), "lock", file.path);
  }
}

}  // namespace

void restore_descriptors(CaptureContext& context, std::span<const OpenFile> files, const Handover& handover,
                         const ParkedThread* threads) {
  Reopener reopener(context, files, handover, threads);
  for (const OpenFile& file : files) {
    reopener.reopen(file);
  }
  reopener.finish();
  // Closing any descriptor of a file drops the process's locks on it, so they come last.
  for (const OpenFile& file : files) {
    const bool is_original = file.kind >= OpenFile::Kind::of_tree;
    if (is_original && file.is_event_poll()) {
      watch_again(file, files);
    } else if (is_original && file.is_timer()) {
      set_timer_again(file);
    } else {
      lock_again(context, file);
    }
  }
  note_restored_files(files, reinterpret_cast<const std::int32_t*>(handover.description_descriptors));
}

}  // namespace ductile::image
