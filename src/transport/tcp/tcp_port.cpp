#include "transport/tcp/tcp_port.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <charconv>

#include "base/error.hpp"
#include "base/variables.hpp"
#include "os/system_error.hpp"

namespace ductile::transport::tcp {
namespace {

/// Two ports that call each other at once need two each.
constexpr std::size_t fewest_connections = 2;
constexpr std::uint64_t listener_token = 0;

constinit std::atomic<std::size_t> ports_in_process{0};

void set_option(const os::Descriptor& socket, int level, int option, int value) {
  os::check(::setsockopt(socket.get(), level, option, &value, sizeof value), "set up a socket");
}

bool is_out_of_descriptors(int error) {
  return error == EMFILE || error == ENFILE;
}

}  // namespace

std::size_t connection_limit_for(std::size_t processes) {
  // An all-to-all is many times slower once connections take turns, and a few more would not help it.
  constexpr std::size_t largest_connected_job = 1024;
  constexpr std::size_t in_larger_job = 80;
  if (const char* text = variables::tcp_connections.value()) {
    const std::string_view digits(text);
    std::size_t stated = 0;
    if (std::from_chars(digits.begin(), digits.end(), stated).ptr != digits.end() ||
        stated < fewest_connections) {
      fail(ErrorClass::other, "{} is '{}', and must be a number of at least {}",
           variables::tcp_connections.name, digits, fewest_connections);
    }
    return stated;
  }
  return std::min(processes <= largest_connected_job ? largest_connected_job : in_larger_job,
                  descriptors_for_connections());
}

TcpBackend::TcpBackend(NetworkId network, const std::string& address, std::size_t most_connections)
    : network_(network), most_connections_(most_connections) {
  if (::inet_pton(AF_INET, address.c_str(), &address_) != 1) {
    fail(ErrorClass::other, "'{}' is not an IPv4 address", address);
  }
}

TcpPort::TcpPort(PortOwner& owner, in_addr own_address, std::size_t most_connections)
    : owner_(owner),
      own_address_{.sin_family = AF_INET, .sin_addr = own_address},
      most_in_process_(most_connections),
      most_here_(most_connections) {
  listener_ = open_socket();
  // The kernel keeps a client that has sent nothing, so one from outside the job takes no descriptor.
  constexpr int seconds_of_silence = 3600;
  set_option(listener_, IPPROTO_TCP, TCP_DEFER_ACCEPT, seconds_of_silence);
  auto* name = reinterpret_cast<sockaddr*>(address_.bytes.data());
  socklen_t size = sizeof own_address_;
  os::check(::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&own_address_), size), "bind a socket");
  os::check(::listen(listener_.get(), SOMAXCONN), "listen on a socket");
  os::check(::getsockname(listener_.get(), name, &size), "name a socket");
  address_.size = size;
  poller_.watch(listener_, os::Poller::Interest::readable_once, listener_token);
  ++ports_in_process;
}

TcpPort::~TcpPort() {
  --ports_in_process;
}

std::size_t TcpPort::most_connections() const {
  constexpr std::size_t least_share = 8;
  const std::size_t share =
      std::max(most_in_process_ / ports_in_process.load(std::memory_order_relaxed), least_share);
  return std::max(std::min(share, most_here_), fewest_connections);
}

void TcpPort::note_lack_of_descriptors() {
  if (connections_.size() < fewest_connections) {
    os::fail_with_errno("open a socket");
  }
  most_here_ = connections_.size();
}

os::Descriptor TcpPort::open_socket() {
  os::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) {
    is_out_of_descriptors(errno) ? note_lack_of_descriptors() : os::fail_with_errno("open a socket");
    return socket;
  }
  // An accepted socket inherits this.
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

std::unique_ptr<Connection> TcpPort::call(ConnectionOwner& owner, const PortAddress& callee,
                                          const Greeting& greeting) {
  os::Descriptor socket = open_socket();
  if (!socket) {
    return nullptr;
  }
  // A port number that is chosen only on connecting can serve several callees.
  set_option(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
  const bool has_begun =
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&own_address_), sizeof own_address_) == 0 &&
      (::connect(socket.get(), reinterpret_cast<const sockaddr*>(callee.bytes.data()), sizeof(sockaddr_in)) ==
           0 ||
       errno == EINPROGRESS);
  const int error = errno;
  auto connection = std::make_unique<TcpConnection>(owner, *this, std::move(socket), bytes_of(greeting));
  if (!has_begun) {
    connection->note_failure(std::string(os::ErrorText(error).view()));
  }
  return connection;
}

void TcpPort::accept_calls() {
  // Clients from outside the job may keep coming.
  constexpr int most_at_once = 64;
  for (int calls = 0; calls < most_at_once; ++calls) {
    if (connections_.size() >= most_connections()) {
      if (calls == 0) {
        return;
      }
      break;
    }
    os::Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket && is_out_of_descriptors(errno)) {
      return note_lack_of_descriptors();
    }
    if (!socket) {
      break;
    }
    // A greeting comes in one segment.
    if (Greeting greeting; ::recv(socket.get(), &greeting, sizeof greeting, 0) == sizeof greeting) {
      owner_.on_call(*this, greeting, [&](ConnectionOwner& owner) -> std::unique_ptr<Connection> {
        return std::make_unique<TcpConnection>(owner, *this, std::move(socket));
      });
    }
  }
  has_waiting_callers_ = false;
  poller_.watch(listener_, os::Poller::Interest::readable_once, listener_token);
}

void TcpPort::watch(TcpConnection& connection, os::Poller::Interest interest) {
  poller_.watch(connection.socket(), interest, reinterpret_cast<std::uintptr_t>(&connection));
}

void TcpPort::add(TcpConnection& connection) {
  watch(connection, os::Poller::Interest::readable);
  connections_.push_back(&connection);
}

void TcpPort::remove(TcpConnection& connection) {
  // A child of the program may hold the socket too, so closing would end neither the watch nor the
  // connection.
  poller_.forget(connection.socket());
  ::shutdown(connection.socket().get(), SHUT_WR);
  std::erase(connections_, &connection);
  std::erase(blocked_, &connection);
  recent_ = recent_ != &connection ? recent_ : nullptr;
}

void TcpPort::poll(bool is_thorough) {
  constexpr unsigned polls_per_look_with_one = 16;
  constexpr unsigned polls_per_look_with_more = 2;
  const bool has_read = recent_ != nullptr && recent_->read(*inbox_);
  const bool is_look_due =
      ++polls_ >= (connections_.size() == 1 ? polls_per_look_with_one : polls_per_look_with_more);
  // An answer to what has just come should not wait for a system call.
  if (recent_ != nullptr && !is_thorough &&
      (has_read ? polls_ < 2 * polls_per_look_with_one : !is_look_due)) {
    return;
  }
  polls_ = 0;
  std::erase_if(blocked_, [this](TcpConnection* connection) {
    if (!connection->has_unsent()) {
      watch(*connection, os::Poller::Interest::readable);
    }
    return !connection->has_unsent();
  });
  poller_.poll([this](std::uint64_t token) {
    auto* connection = reinterpret_cast<TcpConnection*>(token);
    if (token == listener_token) {
      has_waiting_callers_ = true;
    } else if (connection->read(*inbox_)) {
      recent_ = connection;
    }
  });
  if (has_waiting_callers_) {
    accept_calls();
  }
}

bool TcpPort::try_prepare_to_sleep() {
  for (TcpConnection* connection : connections_) {
    if (connection->has_unsent() && std::ranges::count(blocked_, connection) == 0) {
      watch(*connection, os::Poller::Interest::readable_or_writable);
      blocked_.push_back(connection);
    }
  }
  return !has_waiting_callers_ || connections_.size() >= most_connections();
}

}  // namespace ductile::transport::tcp
