#pragma once

#include <netinet/in.h>

#include <string>
#include <vector>

#include "os/poller.hpp"
#include "transport/tcp/tcp_connection.hpp"

namespace ductile::transport::tcp {

/// A listener and a limited number of sockets.
class TcpPort final : public Port {
 public:
  TcpPort(PortOwner& owner, in_addr own_address, std::size_t most_connections);
  ~TcpPort() override;

  const PortAddress& address() const override { return address_; }
  std::size_t most_connections() const override;
  bool has_waiting_callers() const override { return has_waiting_callers_; }
  std::unique_ptr<Connection> call(ConnectionOwner& owner, const PortAddress& callee,
                                   const Greeting& greeting) override;

  void poll(bool is_thorough) override;
  bool try_prepare_to_sleep() override;
  std::span<const os::Descriptor> readiness() const override { return {&poller_.descriptor(), 1}; }

  // For the connections.
  void add(TcpConnection& connection);
  void remove(TcpConnection& connection);

 private:
  using Inbox = std::array<std::byte, 128 * kibibyte>;

  /// Empty if the process has no descriptor left.
  os::Descriptor open_socket();
  void note_lack_of_descriptors();
  void accept_calls();
  void watch(TcpConnection& connection, os::Poller::Interest interest);

  PortOwner& owner_;
  sockaddr_in own_address_;
  os::Poller poller_;
  os::Descriptor listener_;
  PortAddress address_;
  /// The limit for all ports of the process together, and the one that a lack of descriptors has set for
  /// this.
  std::size_t most_in_process_;
  std::size_t most_here_;
  bool has_waiting_callers_ = false;
  std::vector<TcpConnection*> connections_;
  /// The connections that are also watched for room to write.
  std::vector<TcpConnection*> blocked_;
  /// The connection that has last delivered anything. Reading it at once is quicker than asking epoll first.
  TcpConnection* recent_ = nullptr;
  unsigned polls_ = 0;
  std::unique_ptr<Inbox> inbox_ = std::make_unique_for_overwrite<Inbox>();
};

/// How many connections a process of a job of that size keeps open.
std::size_t connection_limit_for(std::size_t processes);

/// TCP at one of this host's IPv4 addresses.
class TcpBackend final : public Backend {
 public:
  TcpBackend(NetworkId network, const std::string& address, std::size_t most_connections);

  NetworkId network() const override { return network_; }
  std::unique_ptr<Port> open_port(PortOwner& owner) override {
    return std::make_unique<TcpPort>(owner, address_, most_connections_);
  }

 private:
  NetworkId network_;
  in_addr address_{};
  std::size_t most_connections_;
};

}  // namespace ductile::transport::tcp
