#include "image/capture/descriptors.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "image/capture/mappings.hpp"
#include "image/capture/socket_pairs.hpp"

namespace ductile::image {
namespace {

using Kind = OpenFile::Kind;

Identity identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

bool is_for_writing(const OpenFile& file) {
  return (file.flags & O_ACCMODE) != O_RDONLY;
}

/// /dev/null, zero, full, random and urandom, which have no state.
bool is_plain_device(const struct stat& status) {
  const unsigned unit = minor(status.st_rdev);
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
         (unit == 3 || unit == 5 || (unit >= 7 && unit <= 9));
}

/// Descriptors that share an offset also share their status flags.
bool share_description(const OpenFile& first, const OpenFile& second) {
  if (first.identity != second.identity || first.flags != second.flags ||
      ::fcntl(first.number, F_SETFL, first.flags ^ O_NONBLOCK) != 0) {
    return false;
  }
  const bool has_followed = ::fcntl(second.number, F_GETFL) != second.flags;
  ::fcntl(first.number, F_SETFL, first.flags);
  return has_followed;
}

/// Whether it was merely left open by whoever started the job.
bool is_inherited(const OpenFile& file) {
  struct stat status {};
  return !file.closes_on_exec &&
         ::stat(ShortPath("/proc/{}/fd/{}", ::getppid(), file.number), &status) == 0 &&
         identity_of(status) == file.identity;
}

class DescriptorSaver {
 public:
  DescriptorSaver(Workshop& workshop, Writer& writer, const Streams& streams)
      : workshop_(workshop), writer_(writer), streams_(streams), files_(&workshop.lasting()) {}

  void add(int number, bool is_attached);
  std::span<const OpenFile> finish();

 private:
  void classify(OpenFile& file, const struct stat& status);
  void classify_in_file_system(OpenFile& file, const struct stat& status);
  void add_named_file(const OpenFile& file);
  bool try_as_stream(OpenFile& file) const;
  void classify_pipe(OpenFile& file);
  std::string_view peek(const OpenFile& pipe);
  void classify_socket(OpenFile& file);

  Workshop& workshop_;
  Writer& writer_;
  const Streams& streams_;
  List<OpenFile> files_;
};

void DescriptorSaver::add(int number, bool is_attached) {
  struct stat status {};
  if (::fstat(number, &status) != 0) {
    // It was the descriptor with which the others were listed.
    return;
  }
  std::array<char, PATH_MAX> path;
  const Bytes length =
      workshop_.check(::readlink(ShortPath("/proc/self/fd/{}", number), path.data(), path.size()),
                      "find the name of an open file");
  OpenFile file{.number = number,
                .flags = ::fcntl(number, F_GETFL),
                .closes_on_exec = (::fcntl(number, F_GETFD) & FD_CLOEXEC) != 0,
                .offset = ::lseek(number, 0, SEEK_CUR),
                .identity = identity_of(status),
                .mode = status.st_mode,
                .path = workshop_.keep({path.data(), length}),
                .details = workshop_.read_file(ShortPath("/proc/self/fdinfo/{}", number))};
  if (!is_attached) {
    classify(file, status);
  }
  files_.push_back(file);
}

bool DescriptorSaver::try_as_stream(OpenFile& file) const {
  // Output and error may be one pipe, or all three one terminal.
  const bool is_in_place = file.number < 3 && streams_[file.number] == file.identity;
  const auto stream = std::ranges::find(streams_, file.identity);
  if (stream == streams_.end()) {
    return false;
  }
  file.kind = Kind::stream;
  file.link = is_in_place ? file.number : static_cast<int>(stream - streams_.begin());
  return true;
}

void DescriptorSaver::classify(OpenFile& file, const struct stat& status) {
  const bool is_anonymous = file.path.starts_with("anon_inode:");
  const bool is_file = !is_anonymous && (S_ISREG(file.mode) || S_ISDIR(file.mode) || is_plain_device(status));
  if (!is_file && (try_as_stream(file) || is_inherited(file))) {
    return;
  }
  const auto original = std::ranges::find_if(files_, [&](const OpenFile& earlier) {
    return earlier.kind != Kind::placeholder && share_description(earlier, file);
  });
  if (original != files_.end()) {
    file.kind = Kind::duplicate;
    file.link = original->number;
  } else if (is_file) {
    classify_in_file_system(file, status);
  } else if (file.path.starts_with("pipe:")) {
    file.kind = Kind::pipe;
  } else if (file.path == "anon_inode:[eventfd]") {
    file.kind = Kind::event_counter;
  } else if (file.path == "anon_inode:[eventpoll]") {
    file.kind = Kind::event_poll;
  } else if (S_ISSOCK(file.mode)) {
    file.kind = Kind::socket;
  } else if (file.path == "anon_inode:[timerfd]") {
    file.kind = Kind::timer;
  } else {
    const char* what = is_anonymous ? "" : S_ISFIFO(file.mode) ? "the named pipe " : "the device ";
    workshop_.give_up("it has {}'{}' open, as descriptor {}", what, file.path, file.number);
  }
}

void DescriptorSaver::classify_in_file_system(OpenFile& file, const struct stat& status) {
  struct statfs system {};
  ::fstatfs(file.number, &system);
  struct stat named {};
  // NFS only renames a file that is unlinked while it is open.
  const bool has_name = ::stat(file.path.data(), &named) == 0 && identity_of(named) == file.identity &&
                        !file.path.substr(file.path.rfind('/')).starts_with("/.nfs");
  if (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC || is_plain_device(status)) {
    const ShortPath own("/proc/{}/", ::getpid());
    if (const std::string_view prefix(own); file.path.starts_with(prefix)) {
      file.path =
          workshop_.keep(std::string_view(ShortPath("/proc/self/{}", file.path.substr(prefix.size()))));
    }
    file.kind = Kind::named;
    file.mode = 0;
  } else if (has_name) {
    file.kind = Kind::named;
    add_named_file(file);
  } else if (S_ISREG(file.mode)) {
    const std::uint32_t place = system.f_type == TMPFS_MAGIC ? 0U : Object::is_on_disk;
    file.kind = Kind::object;
    file.link = static_cast<int>(writer_.add_object({.device = status.st_dev,
                                                     .inode = status.st_ino,
                                                     .size = static_cast<std::uint64_t>(status.st_size),
                                                     .traits = Object::has_exact_size | place},
                                                    plain_name(file.path)));
  } else {
    workshop_.give_up("it has the removed directory '{}' open, as descriptor {}", plain_name(file.path),
                      file.number);
  }
}

void DescriptorSaver::add_named_file(const OpenFile& file) {
  const bool is_written = S_ISREG(file.mode) && is_for_writing(file);
  if (is_written && ::fdatasync(file.number) != 0 && errno != EINVAL) {
    workshop_.check(-1, "write", file.path);
  }
  File needed = measure_file(workshop_, file.path, Access::read);
  if (is_written) {
    const bool is_at_end = static_cast<std::uint64_t>(file.offset) == needed.size;
    needed.access = (file.flags & O_APPEND) != 0 ? Access::append
                    : is_at_end                  ? Access::extend
                                                 : Access::write;
  }
  writer_.add_file(needed, file.path);
}

std::string_view DescriptorSaver::peek(const OpenFile& pipe) {
  int size = 0;
  workshop_.check(::ioctl(pipe.number, FIONREAD, &size), "look into a pipe");
  if (size == 0) {
    return {};
  }
  std::array<int, 2> copy{};
  workshop_.check(::pipe2(copy.data(), O_CLOEXEC), "look into a pipe");
  workshop_.adopt(copy[0]);
  workshop_.adopt(copy[1]);
  ::fcntl(copy[1], F_SETPIPE_SZ, pipe.capacity);
  auto* contents = static_cast<char*>(workshop_.lasting().allocate(size, 1));
  if (::tee(pipe.number, copy[1], size, SPLICE_F_NONBLOCK) != size ||
      ::read(copy[0], contents, size) != size) {
    workshop_.give_up("cannot copy what waits in the pipe with descriptor {}", pipe.number);
  }
  workshop_.close(copy[0]);
  workshop_.close(copy[1]);
  return {contents, static_cast<Bytes>(size)};
}

void DescriptorSaver::classify_pipe(OpenFile& file) {
  const auto is_end = [&](const OpenFile& other) {
    return other.kind == Kind::pipe && other.identity == file.identity;
  };
  const auto is_other_end = [&](const OpenFile& other) {
    return is_end(other) && is_for_writing(other) != is_for_writing(file);
  };
  if (std::ranges::none_of(files_, is_other_end)) {
    workshop_.give_up("it has one end of a pipe open, as descriptor {}", file.number);
  }
  OpenFile& first = *std::ranges::find_if(files_, is_end);
  file.link = static_cast<int>(&first - files_.data());
  file.capacity = ::fcntl(file.number, F_GETPIPE_SZ);
  if (!is_for_writing(file)) {
    first.contents = peek(file);
  }
}

void DescriptorSaver::classify_socket(OpenFile& file) {
  const Identity peer{file.identity.device, find_paired_socket(workshop_, file.number, file.identity.inode)};
  const auto other = std::ranges::find(files_, peer, &OpenFile::identity);
  pollfd state{.fd = file.number, .events = POLLIN | POLLRDHUP};
  socklen_t length = sizeof file.socket_type;
  ::poll(&state, 1, 0);
  ::getsockopt(file.number, SOL_SOCKET, SO_TYPE, &file.socket_type, &length);
  // Only the bytes of a stream can be copied without taking them.
  const int tolerated = file.socket_type == SOCK_STREAM ? POLLIN : 0;
  int size = 0;
  ::ioctl(file.number, FIONREAD, &size);
  auto* contents = static_cast<char*>(workshop_.lasting().allocate(size + 1, 1));
  iovec room{contents, static_cast<Bytes>(size)};
  msghdr waiting{.msg_iov = &room, .msg_iovlen = 1};
  if (other == files_.end() || other->kind != Kind::socket || (state.revents & ~tolerated) != 0 ||
      (size > 0 &&
       (::recvmsg(file.number, &waiting, MSG_PEEK | MSG_DONTWAIT) != size || waiting.msg_flags != 0))) {
    workshop_.give_up("it has a socket open, as descriptor {}", file.number);
  }
  file.link = static_cast<int>(other - files_.begin());
  file.contents = {contents, room.iov_len};
}

std::span<const OpenFile> DescriptorSaver::finish() {
  for (OpenFile& file : files_) {
    if (file.kind == Kind::pipe) {
      classify_pipe(file);
    } else if (file.kind == Kind::socket) {
      classify_socket(file);
    }
  }
  return files_;
}

void save_nameless_file(Workshop& workshop, Writer& writer, const OpenFile& file,
                        std::span<const OpenFile> files) {
  const auto holds_lock = [&](const OpenFile& other) {
    return other.identity == file.identity && other.details.find(" POSIX ") != std::string_view::npos;
  };
  // To close any descriptor of a file drops the process's locks on it.
  if ((file.flags & O_ACCMODE) != O_WRONLY && std::ranges::any_of(files, holds_lock)) {
    return writer.add_contents(file.link, file.number);
  }
  // The program's descriptor may not be for reading, and other processes may share its offset.
  const int reader = workshop.open(ShortPath("/proc/self/fd/{}", file.number));
  writer.add_contents(file.link, reader);
  workshop.close(reader);
}

}  // namespace

Streams identify_streams() {
  Streams streams;
  for (int number = 0; number < 3; ++number) {
    struct stat status {};
    ::fstat(number, &status);
    streams[number] = identity_of(status);
  }
  return streams;
}

std::span<const OpenFile> save_descriptors(Workshop& workshop, Writer& writer, const Streams& streams,
                                           std::span<const int> attached) {
  DescriptorSaver saver(workshop, writer, streams);
  for (const int number : workshop.list_numbers("/proc/self/fd")) {
    saver.add(number, std::ranges::count(attached, number) > 0);
  }
  return saver.finish();
}

void save_file_contents(Workshop& workshop, Writer& writer, std::span<const OpenFile> files) {
  for (const OpenFile& file : files) {
    if (file.kind == Kind::object) {
      save_nameless_file(workshop, writer, file, files);
    }
  }
}

}  // namespace ductile::image
