#include "image/restore/tree_channels.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>

#include <climits>

#include "image/restore/file_access.hpp"
#include "os/pipe.hpp"

namespace ductile::image {
namespace {

using ChannelKind = FileDescription::Kind;

os::Descriptor open_listener(std::string name, int type) {
  const std::string action = fmt::format("listen at '{}' again", name);
  os::Descriptor listener(os::check(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0), action));
  const bool is_abstract = name.starts_with('@');
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) +
                                             name.copy(address.sun_path, sizeof address.sun_path - 1));
  address.sun_path[0] = is_abstract ? '\0' : address.sun_path[0];
  if (!is_abstract) {
    create_private_directories(std::filesystem::absolute(name).parent_path());
    // The saved process has left its socket's file behind, where nobody listens now.
    const os::Descriptor probe(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (std::filesystem::is_socket(name) &&
        ::connect(probe.get(), reinterpret_cast<sockaddr*>(&address), length) != 0 && errno == ECONNREFUSED) {
      ::unlink(name.c_str());
    }
  }
  os::check(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), length), action);
  os::check(::listen(listener.get(), SOMAXCONN), action);
  return listener;
}

}  // namespace

TreeChannels::TreeChannels(std::span<const ImageFile* const> images, RestoredDescriptions& files) {
  // A low number could be taken for one that the launcher's caller has left open for the program.
  constexpr int lowest_number = 256;
  for (const ImageFile* image : images) {
    for (const FileDescription& description : image->descriptions()) {
      if (description.kind != ChannelKind::inherited && !opened_.contains(key_of(description))) {
        const os::Descriptor file = open(*image, description, files);
        ::fcntl(file.get(), F_SETFL, description.flags);
        opened_[key_of(description)] = os::Descriptor(
            os::check(::fcntl(file.get(), F_DUPFD_CLOEXEC, lowest_number), "bring back a descriptor"));
      }
    }
  }
  // An end that no process had is closed now.
  pipes_.clear();
  sockets_.clear();
}

void TreeChannels::fill_in(const ImageFile& image, std::span<int> descriptors) const {
  for (std::size_t index = 0; index < descriptors.size(); ++index) {
    if (const FileDescription& description = image.descriptions()[index];
        description.kind != ChannelKind::inherited) {
      descriptors[index] = opened_.at(key_of(description)).get();
    }
  }
}

os::Descriptor TreeChannels::open(const ImageFile& image, const FileDescription& description,
                                  RestoredDescriptions& files) {
  const std::string_view contents(image.text(description.contents), description.contents_size);
  switch (description.kind) {
    case ChannelKind::pipe:
      return open_pipe_end(description, contents);
    case ChannelKind::socket:
      return open_socket(description, contents);
    case ChannelKind::listener:
      return open_listener(image.text(description.path), description.parameter);
    case ChannelKind::event_counter: {
      os::Descriptor counter(
          os::check(::eventfd(0, description.parameter | EFD_CLOEXEC), "create an event counter"));
      ::eventfd_write(counter.get(), description.offset);
      return counter;
    }
    // The restored processes arm the timer and fill the epoll instance themselves.
    case ChannelKind::timer:
      return os::Descriptor(
          os::check(::timerfd_create(description.parameter, TFD_CLOEXEC), "create a timer"));
    case ChannelKind::event_poll:
      return os::Descriptor(os::check(::epoll_create1(EPOLL_CLOEXEC), "create an epoll instance"));
    default:
      return files.take_from_tree(description);
  }
}

os::Descriptor TreeChannels::open_pipe_end(const FileDescription& description, std::string_view contents) {
  const auto [entry, is_new] = pipes_.try_emplace(description.inode);
  auto& [reader, writer] = entry->second;
  if (is_new) {
    os::Pipe ends = os::open_pipe();
    reader = std::move(ends.read_end);
    writer = std::move(ends.write_end);
    ::fcntl(writer.get(), F_SETPIPE_SZ, description.parameter);
    ::fcntl(writer.get(), F_SETFL, O_NONBLOCK);
  }
  // Each reader has saved the same bytes.
  int unread = 0;
  ::ioctl(reader.get(), FIONREAD, &unread);
  if (unread == 0 && ::write(writer.get(), contents.data(), contents.size()) != std::ssize(contents)) {
    fail(ErrorClass::other, "cannot put {} bytes back into a pipe", contents.size());
  }
  return os::Descriptor(os::check(
      ::open(path_for_others(reader).c_str(), (description.flags & O_ACCMODE) | O_NONBLOCK | O_CLOEXEC),
      "bring back a pipe"));
}

os::Descriptor TreeChannels::open_socket(const FileDescription& description, std::string_view contents) {
  const bool is_first = description.peer == 0 || description.inode < description.peer;
  const auto [entry, is_new] = sockets_.try_emplace(is_first ? description.inode : description.peer);
  if (is_new) {
    std::array<int, 2> ends{};
    os::check(::socketpair(AF_UNIX, std::abs(description.parameter) | SOCK_CLOEXEC, 0, ends.data()),
              "open a pair of sockets");
    entry->second = {os::Descriptor(ends[0]), os::Descriptor(ends[1])};
  }
  const os::Descriptor& own = is_first ? entry->second.first : entry->second.second;
  const os::Descriptor& peer = is_first ? entry->second.second : entry->second.first;
  if (!contents.empty()) {
    // The old peer may have had a larger buffer than the default.
    const int room = INT_MAX;
    ::setsockopt(peer.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    if (::send(peer.get(), contents.data(), contents.size(), MSG_DONTWAIT) != std::ssize(contents)) {
      fail(ErrorClass::other, "cannot put {} bytes back into a socket", contents.size());
    }
  }
  if (description.parameter < 0) {
    ::shutdown(peer.get(), SHUT_WR);
  }
  return own.duplicate();
}

}  // namespace ductile::image
