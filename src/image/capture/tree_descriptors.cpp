#include "image/capture/tree_descriptors.hpp"

#include <linux/kcmp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "image/capture/mappings.hpp"
#include "image/capture/open_files.hpp"
#include "image/capture/sockets.hpp"
#include "image/file_locks.hpp"

namespace ductile::image {
namespace {

bool is_in_tree(const StagingHeader& staging, TreeFile::Kind kind, std::uint64_t inode) {
  return std::ranges::any_of(staging.tree_files(), [&](const TreeFile& file) {
    return file.kind == kind && static_cast<std::uint64_t>(file.inode) == inode;
  });
}

short events_of(const OpenFile& file) {
  pollfd state{.fd = file.number, .events = POLLIN | POLLRDHUP};
  ::poll(&state, 1, 0);
  return state.revents;
}

int option_of(const OpenFile& socket, int name) {
  int value = 0;
  socklen_t length = sizeof value;
  ::getsockopt(socket.number, SOL_SOCKET, name, &value, &length);
  return value;
}

/// The lines of a shared epoll instance's fdinfo that are about this process's descriptors. A relative may
/// have another file under the same number, and all eventfds and timerfds have one inode.
std::string_view list_own_watches(CaptureContext& context, const OpenFile& poll) {
  auto* own = static_cast<char*>(context.saved_memory().allocate(poll.details.size() + 1, 1));
  std::size_t size = 0;
  for (std::size_t start = 0; (start = poll.details.find("tfd:", start)) != std::string_view::npos; ++start) {
    const std::string_view line = poll.details.substr(start, poll.details.find('\n', start) + 1 - start);
    const auto target = static_cast<std::uint32_t>(TextScanner(line).after("tfd:").number());
    kcmp_epoll_slot slot{static_cast<std::uint32_t>(poll.number), target, 0};
    long order = 0;
    // The order is positive for another file, and negative after the number's last entry or if kcmp is
    // forbidden.
    while ((order = call_kernel(SYS_kcmp, os::real_pid(), os::real_pid(), KCMP_EPOLL_TFD, target, &slot)) >
           0) {
      ++slot.toff;
    }
    size += order == 0 || slot.toff == 0 ? line.copy(own + size, line.size()) : 0;
  }
  return {own, size};
}

void add_to_image(ImageWriter& writer, OpenFile& file, FileDescription description,
                  std::string_view path = {}, std::string_view contents = {}) {
  description.device = file.identity.device;
  description.inode = file.identity.inode;
  description.number = find_sharing(writer.staging(), file.number);
  description.flags = file.flags;
  description.object = file.object;
  description.is_used = 1;
  file.kind = OpenFile::Kind::of_tree;
  file.link =
      static_cast<int>(writer.add_description(description, path, lock_lines_of(file.details), contents));
}

}  // namespace

int find_sharing(const StagingHeader& staging, int descriptor) {
  const auto found = std::ranges::find_if(staging.tree_files(), [&](const TreeFile& file) {
    return file.kind == TreeFile::Kind::shared && file.number == descriptor;
  });
  return found != staging.tree_files().end() ? static_cast<int>(found->inode) : 0;
}

void save_shared_file(CaptureContext& context, ImageWriter& writer, OpenFile& file,
                      const struct stat& status) {
  file.is_used = true;
  classify_file(context, writer, file, status);
  add_to_image(writer, file,
               {.offset = static_cast<std::uint64_t>(std::max<off_t>(file.offset, 0)),
                .kind = FileDescription::Kind::file},
               plain_name(file.path));
}

void save_shared_counter(ImageWriter& writer, OpenFile& file) {
  const bool is_semaphore = TextScanner(file.details).after("eventfd-semaphore:").number() != 0;
  add_to_image(writer, file,
               {.offset = TextScanner(file.details).after("eventfd-count:").number(16),
                .kind = FileDescription::Kind::event_counter,
                .parameter = is_semaphore ? EFD_SEMAPHORE : 0});
}

void save_shared_timer_or_poll(CaptureContext& context, ImageWriter& writer, OpenFile& file) {
  file.details = file.is_event_poll() ? list_own_watches(context, file) : file.details;
  add_to_image(
      writer, file,
      {.kind = file.is_timer() ? FileDescription::Kind::timer : FileDescription::Kind::event_poll,
       .parameter = static_cast<std::int32_t>(TextScanner(file.details).after("clockid:").number())});
}

void save_pipe_of_tree(CaptureContext& context, ImageWriter& writer, OpenFile& file) {
  const auto other_end = file.is_for_writing() ? TreeFile::Kind::read_end : TreeFile::Kind::write_end;
  if (!is_in_tree(writer.staging(), other_end, file.identity.inode) && !is_other_end_closed(file)) {
    context.fail("it has one end of a pipe open, as descriptor {}", file.number);
  }
  add_to_image(writer, file,
               {.kind = FileDescription::Kind::pipe, .parameter = ::fcntl(file.number, F_GETPIPE_SZ)}, {},
               file.is_for_writing() ? "" : peek_into_pipe(context, file));
}

bool try_to_save_socket_of_tree(CaptureContext& context, ImageWriter& writer, OpenFile& file) {
  if (option_of(file, SO_DOMAIN) != AF_UNIX) {
    return false;
  }
  const int type = option_of(file, SO_TYPE);
  const short events = events_of(file);
  if (option_of(file, SO_ACCEPTCONN) != 0) {
    if ((events & POLLIN) != 0) {
      context.fail_transiently("a connection waits at its socket with descriptor {}", file.number);
    }
    add_to_image(writer, file, {.kind = FileDescription::Kind::listener, .parameter = type},
                 own_name_of(context, file.number));
    return true;
  }
  const std::uint64_t peer = find_paired_socket(context, file.number, file.identity.inode);
  const bool is_connected = is_in_tree(writer.staging(), TreeFile::Kind::socket, peer);
  if (!is_connected && ((events & POLLHUP) == 0 || peer != 0 || type != SOCK_STREAM)) {
    return false;
  }
  // Datagrams cannot all be copied without consuming them, and neither can descriptors that are under way.
  const std::optional<std::string_view> contents =
      type == SOCK_STREAM || (events & POLLIN) == 0 ? peek_into_socket(context, file.number) : std::nullopt;
  if (!contents) {
    context.fail_transiently("messages wait at its socket with descriptor {}", file.number);
  }
  add_to_image(writer, file,
               {.kind = FileDescription::Kind::socket,
                .parameter = is_connected && (events & POLLRDHUP) != 0 ? -type : type,
                .peer = is_connected ? peer : 0},
               {}, *contents);
  return true;
}

bool is_other_end_closed(const OpenFile& pipe) {
  return (events_of(pipe) & (POLLHUP | POLLERR)) != 0;
}

std::string_view peek_into_pipe(CaptureContext& context, const OpenFile& pipe) {
  int size = 0;
  context.check(::ioctl(pipe.number, FIONREAD, &size), "look into a pipe");
  if (size == 0) {
    return {};
  }
  std::array<int, 2> copy{};
  context.check(::pipe2(copy.data(), O_CLOEXEC), "look into a pipe");
  context.adopt(copy[0]);
  context.adopt(copy[1]);
  ::fcntl(copy[1], F_SETPIPE_SZ, ::fcntl(pipe.number, F_GETPIPE_SZ));
  auto* contents = static_cast<char*>(context.saved_memory().allocate(size, 1));
  if (::tee(pipe.number, copy[1], size, SPLICE_F_NONBLOCK) != size ||
      ::read(copy[0], contents, size) != size) {
    context.fail("cannot copy what waits in the pipe with descriptor {}", pipe.number);
  }
  context.close(copy[0]);
  context.close(copy[1]);
  return {contents, static_cast<Bytes>(size)};
}

}  // namespace ductile::image
