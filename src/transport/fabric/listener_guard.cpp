#include "transport/fabric/listener_guard.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "os/system_error.hpp"

namespace ductile::transport::fabric {
namespace {

bool is_stream_at(int descriptor, const sockaddr_in& address) {
  sockaddr_in own{};
  socklen_t size = sizeof own;
  int type = 0;
  socklen_t type_size = sizeof type;
  return ::getsockname(descriptor, reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
         own.sin_family == AF_INET && own.sin_port == address.sin_port &&
         own.sin_addr.s_addr == address.sin_addr.s_addr &&
         ::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_STREAM;
}

void for_each_stream_at(const sockaddr_in& address, FunctionRef<void(int)> visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir("/proc/self/fd"), ::closedir);
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const auto descriptor = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (entry->d_name[0] != '.' && is_stream_at(descriptor, address)) {
      visit(descriptor);
    }
  }
}

}  // namespace

ListenerGuard::ListenerGuard(const sockaddr_in& listener) : address_(listener) {
  for_each_stream_at(address_, [this](int descriptor) {
    if (!socket_) {
      socket_ =
          os::Descriptor(os::check(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "hold the listening socket"));
    }
  });
  if (socket_) {
    // The sockets that it accepts inherit this.
    const timeval patience{.tv_usec = 1};
    os::check(::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience),
              "limit the wait for a connection request");
  }
}

void ListenerGuard::drop_silent_clients(std::size_t expected) {
  constexpr unsigned calls_per_look = 16;
  constexpr int tolerated = 32;
  if (!socket_ || ++calls_ % calls_per_look != 0) {
    return;
  }
  // Listing the descriptors is slow, and is not needed while few have been opened.
  const int lowest_free = os::Descriptor(::fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0)).get();
  pollfd callers{.fd = socket_.get(), .events = POLLIN};
  const bool is_exhausted = lowest_free < 0 && ::poll(&callers, 1, 0) > 0;
  exhausted_since_ = is_exhausted ? std::min(exhausted_since_, os::now()) : os::never;
  if (is_exhausted && os::now() - exhausted_since_ > 5 * os::second) {
    errno = EMFILE;
    os::fail_with_errno("accept another peer over libfabric (FI_PROVIDER=tcp needs fewer descriptors)");
  }
  if (std::abs(lowest_free - watermark_) < tolerated) {
    return;
  }
  watermark_ = lowest_free;
  std::vector<std::pair<std::uint32_t, int>> silent_by_age;
  for_each_stream_at(address_, [&](int descriptor) {
    tcp_info info{};
    socklen_t size = sizeof info;
    sockaddr_in peer{};
    socklen_t peer_size = sizeof peer;
    // The listener has no peer.
    if (::getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &peer_size) == 0 &&
        ::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_data_segs_in == 0) {
      silent_by_age.emplace_back(info.tcpi_last_data_recv, descriptor);
    }
  });
  std::ranges::sort(silent_by_age);
  for (std::size_t index = expected + tolerated; index < silent_by_age.size(); ++index) {
    // The provider then reads the end of the stream, and closes the socket.
    ::shutdown(silent_by_age[index].second, SHUT_RDWR);
  }
}

ListenerGuard::~ListenerGuard() {
  if (socket_) {
    for_each_stream_at(address_, [this](int descriptor) {
      if (descriptor != socket_.get()) {
        ::close(descriptor);
      }
    });
  }
}

}  // namespace ductile::transport::fabric
