#pragma once

#include <memory>
#include <optional>
#include <string>

#include "control/protocol/link_packets.hpp"
#include "os/descriptor.hpp"
#include "transport/network.hpp"

namespace ductile::runtime {

/// A rank's connection to the agent of its host. Any thread may send, and one receives.
class AgentLink {
 public:
  using Incoming = control::Delivery;

  /// Connects to the agent that listens on `name`, or fails.
  explicit AgentLink(std::string name);

  /// No other job on this host has this name.
  const std::string& name() const { return name_; }
  const os::Descriptor& socket() const { return socket_; }

  /// If the agent has gone the message is dropped: the receiving thread is about to end the process.
  void send(const control::FromRank& message, const os::Descriptor* enclosed = nullptr) const;

  /// Has the agent open a memory file of another rank. The result is empty if it cannot either. The caller
  /// holds an Access, so that no checkpoint finds the connection open.
  os::Descriptor open_peer_file(const control::OpenPeerFile& wanted) const;

  /// Blocks for the next message. There is none if the agent has gone.
  std::optional<Incoming> receive() const;

 private:
  std::string name_;
  os::Descriptor socket_;
};

/// Makes the network to which the agent has told the process to attach.
std::shared_ptr<transport::Network> make_network(const AgentLink* link, ProcessId process,
                                                 const control::Attachment& attachment, os::Descriptor arena);

}  // namespace ductile::runtime
