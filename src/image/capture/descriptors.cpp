#include "image/capture/descriptors.hpp"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "image/capture/inheritance.hpp"
#include "image/capture/name_service.hpp"
#include "image/capture/open_files.hpp"
#include "image/capture/sockets.hpp"
#include "image/capture/tree_descriptors.hpp"

namespace ductile::image {
namespace {

using Kind = OpenFile::Kind;

FileId identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

/// /dev/null, zero, full, random and urandom, which have no state.
bool is_plain_device(const struct stat& status) {
  const unsigned unit = minor(status.st_rdev);
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
         (unit == 3 || unit == 5 || (unit >= 7 && unit <= 9));
}

/// Whether two descriptors share an open file description. Where kcmp is forbidden, it flips a status flag of
/// one, and looks whether the other follows. So do not use it on an inherited descriptor, whose flags other
/// ranks may be flipping too.
bool share_description(const OpenFile& first, const OpenFile& second) {
  if (first.identity != second.identity || first.flags != second.flags) {
    return false;
  }
  const pid_t self = os::real_pid();
  if (const long order = call_kernel(SYS_kcmp, self, self, KCMP_FILE, first.number, second.number);
      order >= 0) {
    return order == 0;
  }
  if (::fcntl(first.number, F_SETFL, first.flags ^ O_NONBLOCK) != 0) {
    return false;
  }
  const bool has_followed = ::fcntl(second.number, F_GETFL) != second.flags;
  ::fcntl(first.number, F_SETFL, first.flags);
  return has_followed;
}

/// Classifies a pipe, socket or device that was merely left open by whoever started the job, and returns
/// whether `file` is one.
bool try_as_left_open(CaptureContext& context, pid_t launcher, OpenFile& file) {
  if (file.closes_on_exec || !is_open_in_launcher(launcher, file, file.number)) {
    return false;
  }
  // All timerfds, eventfds and the like share one inode, and the launcher has several of its own. So an equal
  // inode proves nothing.
  if (file.path.starts_with("anon_inode:") && !is_passed_on_by_launcher(context, launcher, file.number)) {
    return false;
  }
  // A readable one is restored as unusable: its input is gone, and that must not look like the end of the
  // input.
  file.kind = (file.flags & O_ACCMODE) == O_WRONLY ? Kind::inherited_output : Kind::unusable;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (file.is_for_writing() && is_open_in_launcher(launcher, file, stream)) {
      file.kind = Kind::stream;
      file.link = stream;
    }
  }
  return true;
}

class DescriptorSaver {
 public:
  DescriptorSaver(CaptureContext& context, ImageWriter& writer, const Streams& streams)
      : context_(context), writer_(writer), streams_(streams), files_(&context.saved_memory()) {}

  void add(int number, bool is_attached, FunctionRef<unsigned(int)> count_kept_links) {
    struct stat status {};
    if (::fstat(number, &status) != 0) {
      // It was the descriptor with which the others were listed.
      return;
    }
    std::array<char, PATH_MAX> path;
    const Bytes length =
        context_.check(::readlink(ShortPath("/proc/self/fd/{}", number), path.data(), path.size()),
                       "find the name of an open file");
    OpenFile file{.number = number,
                  .flags = ::fcntl(number, F_GETFL),
                  .closes_on_exec = (::fcntl(number, F_GETFD) & FD_CLOEXEC) != 0,
                  .offset = ::lseek(number, 0, SEEK_CUR),
                  .identity = identity_of(status),
                  .mode = status.st_mode,
                  .path = context_.copy_string({path.data(), length}),
                  .details = context_.read_file(ShortPath("/proc/self/fdinfo/{}", number))};
    if (S_ISREG(file.mode) && status.st_nlink > 0 && file.path.ends_with(" (deleted)")) {
      status.st_nlink -= std::min<nlink_t>(count_kept_links(number), status.st_nlink);
    }
    if (!is_attached) {
      classify(file, status);
    }
    files_.push_back(file);
  }

  std::span<const OpenFile> finish() {
    for (OpenFile& file : files_) {
      if (file.kind == Kind::pipe) {
        classify_pipe(file);
      } else if (file.kind == Kind::socket) {
        classify_socket(file);
      }
    }
    return files_;
  }

 private:
  void classify(OpenFile& file, const struct stat& status) {
    const bool is_anonymous = file.path.starts_with("anon_inode:");
    const bool is_file =
        !is_anonymous && (S_ISREG(file.mode) || S_ISDIR(file.mode) || is_plain_device(status));
    if (is_file ? try_as_inherited(file, status)
                : try_as_stream(file) || try_as_left_open(context_, launcher_, file)) {
      return;
    }
    const auto original = std::ranges::find_if(files_, [&](const OpenFile& earlier) {
      const bool is_own = earlier.kind > Kind::duplicate && earlier.kind != Kind::inherited;
      return (is_own || (!is_file && earlier.kind != Kind::placeholder)) && share_description(earlier, file);
    });
    if (original != files_.end()) {
      file.kind = Kind::duplicate;
      file.link = original->number;
    } else if (has_relatives_ && !is_plain_device(status) && try_as_of_tree(file, status, is_file)) {
      return;
    } else if (is_plain_device(status)) {
      file.kind = Kind::named;
    } else if (is_file) {
      classify_file(context_, writer_, file, status);
    } else if (file.path.starts_with("pipe:")) {
      file.kind = Kind::pipe;
    } else if (file.is_event_counter()) {
      file.kind = Kind::event_counter;
    } else if (file.is_event_poll()) {
      file.kind = Kind::event_poll;
    } else if (S_ISSOCK(file.mode)) {
      file.kind = Kind::socket;
    } else if (file.is_timer()) {
      file.kind = Kind::timer;
    } else {
      const char* what = is_anonymous ? "" : S_ISFIFO(file.mode) ? "the named pipe " : "the device ";
      context_.fail("it has {}'{}' open, as descriptor {}", what, file.path, file.number);
    }
  }

  bool try_as_of_tree(OpenFile& file, const struct stat& status, bool is_file) {
    const bool is_shared = find_sharing(writer_.staging(), file.number) != 0;
    if (is_file && is_shared && !is_kernel_file(file)) {
      save_shared_file(context_, writer_, file, status);
    } else if (is_shared && file.is_event_counter()) {
      save_shared_counter(writer_, file);
    } else if (is_shared && (file.is_timer() || file.is_event_poll())) {
      save_shared_timer_or_poll(context_, writer_, file);
    } else if (file.path.starts_with("pipe:")) {
      save_pipe_of_tree(context_, writer_, file);
    } else if (S_ISSOCK(file.mode)) {
      try_to_save_socket_of_tree(context_, writer_, file);
    }
    return file.kind == Kind::of_tree;
  }

  bool try_as_stream(OpenFile& file) const {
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

  bool try_as_inherited(OpenFile& file, const struct stat& status) {
    const int number = is_kernel_file(file) ? -1 : find_number_in_launcher(context_, launcher_, file);
    if (number < 0) {
      return false;
    }
    const auto original = std::ranges::find(shared_with_launcher_, number, &std::pair<int, int>::first);
    const bool is_output = number == STDOUT_FILENO || number == STDERR_FILENO;
    if (is_output && std::ranges::count(streams_, file.identity) == 0) {
      // As after `mpiexec ... >log 3>&1`.
      file.kind = Kind::stream;
      file.link = number;
    } else if (original != shared_with_launcher_.end()) {
      file.kind = Kind::duplicate;
      file.link = original->second;
    } else {
      shared_with_launcher_.emplace_back(number, file.number);
      classify_inherited_file(context_, writer_, file, status, number);
    }
    return true;
  }

  void classify_pipe(OpenFile& file) {
    const auto is_end = [&](const OpenFile& other) {
      return other.kind == Kind::pipe && other.identity == file.identity;
    };
    const auto is_other_end = [&](const OpenFile& other) {
      return is_end(other) && other.is_for_writing() != file.is_for_writing();
    };
    if (std::ranges::none_of(files_, is_other_end) && !is_other_end_closed(file)) {
      context_.fail("it has one end of a pipe open, as descriptor {}", file.number);
    }
    OpenFile& first = *std::ranges::find_if(files_, is_end);
    file.link = static_cast<int>(&first - files_.data());
    file.capacity = ::fcntl(file.number, F_GETPIPE_SZ);
    if (!file.is_for_writing()) {
      first.contents = peek_into_pipe(context_, file);
    }
  }

  void classify_socket(OpenFile& file) {
    socklen_t length = sizeof file.socket_type;
    ::getsockopt(file.number, SOL_SOCKET, SO_TYPE, &file.socket_type, &length);
    const FileId peer{file.identity.device,
                      is_nameless_and_local(file.number)
                          ? find_paired_socket(context_, file.number, file.identity.inode)
                          : 0};
    const auto other = std::ranges::find(files_, peer, &OpenFile::identity);
    // An earlier restart has turned a name service's socket into an abandoned pair, and the client may never
    // close that.
    if (other == files_.end() && file.socket_type == SOCK_STREAM &&
        (is_name_service_socket(peer_name_of(context_, file.number)) || is_abandoned_pair(file.number)) &&
        try_to_peek(file)) {
      file.kind = Kind::hung_up_socket;
      return;
    }
    pollfd state{.fd = file.number, .events = POLLIN | POLLRDHUP};
    ::poll(&state, 1, 0);
    // Unread data is tolerated only in a stream socket, since datagrams cannot all be copied without
    // consuming them.
    const int tolerated = file.socket_type == SOCK_STREAM ? POLLIN : 0;
    if (other == files_.end() || other->kind != Kind::socket || (state.revents & ~tolerated) != 0 ||
        !try_to_peek(file)) {
      refuse_socket(file);
    }
    file.link = static_cast<int>(other - files_.begin());
  }

  bool try_to_peek(OpenFile& socket) {
    const std::optional<std::string_view> contents = peek_into_socket(context_, socket.number);
    socket.contents = contents.value_or("");
    return contents.has_value();
  }

  [[noreturn]] void refuse_socket(const OpenFile& socket) {
    if (const std::string_view peer = peer_name_of(context_, socket.number); !peer.empty()) {
      context_.fail("it has a socket open, as descriptor {}, which is connected to '{}'", socket.number,
                    peer);
    }
    if (const std::string_view own = own_name_of(context_, socket.number); !own.empty()) {
      context_.fail("it has a socket open, as descriptor {}, which is bound to '{}'", socket.number, own);
    }
    context_.fail("it has a socket open, as descriptor {}", socket.number);
  }

  CaptureContext& context_;
  ImageWriter& writer_;
  const Streams& streams_;
  pid_t launcher_ = writer_.staging().launcher;
  bool has_relatives_ = writer_.staging().has_relatives != 0;
  CaptureVector<OpenFile> files_;
  /// For each of the launcher's descriptors that this process shares: its number there, and here.
  CaptureVector<std::pair<int, int>> shared_with_launcher_{&context_.scratch_memory()};
};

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

std::span<const OpenFile> save_descriptors(CaptureContext& context, ImageWriter& writer,
                                           const Streams& streams, std::span<const int> attached,
                                           FunctionRef<unsigned(int)> count_kept_links) {
  DescriptorSaver saver(context, writer, streams);
  for (const int number : context.list_numbers("/proc/self/fd")) {
    saver.add(number, std::ranges::count(attached, number) > 0, count_kept_links);
  }
  return saver.finish();
}

}  // namespace ductile::image
