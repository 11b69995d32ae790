#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "launcher/agent/orders.hpp"
#include "launcher/network/secure_channel.hpp"

namespace ductile::launcher {

/// An agent's connections with the other hosts' agents. Each carries messages one way, and is made on first
/// use.
///
/// A message arrives, or one of the two hosts is given up: a connection that fails is reported, and stays
/// failed until its host is gone.
class Mesh : Pinned {
 public:
  struct Settings {
    HostId own{};
    Secret secret;
    /// The address that connections go out from, if the user has chosen an interface.
    std::string source;
    /// Gives the host time-out that is in force.
    std::function<os::Nanoseconds()> host_timeout;
    /// Called once when a connection has been in trouble for some seconds, if the time-out is far off.
    std::function<void(Unreachable)> warn;
  };

  struct Handlers {
    std::function<void(HostId, PeerMessage)> hear;
    std::function<void(AskAddress)> ask;
    std::function<void(control::HostsSevered)> report;
  };

  Mesh(EventLoop& loop, Settings settings, Handlers handlers)
      : loop_(loop), settings_(std::move(settings)), handlers_(std::move(handlers)) {
    ticker_.start(os::second);
  }

  void send(HostId host, const PeerMessage& message);
  /// Takes a connection that another agent has made.
  void adopt(HostId host, std::unique_ptr<SecureChannel> channel);

  void learn(const AgentAddresses& addresses);
  void forget(HostId host);

 private:
  struct Outgoing {
    void listen();

    std::unique_ptr<SecureChannel> channel;
    /// Messages wait until the other agent has admitted this one, so that connecting can be tried again.
    bool is_admitted = false;
    std::vector<std::vector<std::byte>> waiting;
    std::optional<std::string> failure;
    int troubled_seconds = 0;
    bool is_reported = false;
  };

  struct Incoming {
    HostId host{};
    std::unique_ptr<SecureChannel> channel;
  };

  void connect(HostId host, Outgoing& link);
  void serve(std::list<Incoming>::iterator link);
  void tick();

  EventLoop& loop_;
  Settings settings_;
  Handlers handlers_;
  std::map<HostId, TcpAddress> addresses_;
  std::map<HostId, Outgoing> outgoing_;
  std::list<Incoming> incoming_;
  Timer ticker_{loop_, [this] { tick(); }};
};

}  // namespace ductile::launcher
