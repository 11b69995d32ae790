#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>

#include "agent/core.hpp"
#include "launcher/agent/packed_message.hpp"

namespace ductile::launcher {

using EventHandler = std::function<void(control::Event)>;

/// The agent's end of the sockets that link_messages.hpp describes. Keeps the ranks' pids and lifelines, and
/// hands all that the ranks say to the core.
class RankLinks : Pinned {
 public:
  RankLinks(EventLoop& loop, os::Descriptor listener, agent::Core& core)
      : loop_(loop), core_(core), listener_(std::move(listener)) {}

  /// Handles all that the process has said, closes its connection, and accepts no other.
  void dismiss(control::Incarnation who);

  /// The process then exits by itself, also if it connects only later. It can have no replacement.
  void hang_up_on(ProcessId process);
  /// Drops all connections, also of processes that died before they were heard, since new processes take
  /// their identities.
  void hang_up_on_all();
  std::vector<control::Incarnation> connected() const;
  /// The process at the other end, which may be a descendant of the one that was started.
  std::optional<pid_t> connected_pid(ProcessId process) const;
  /// Like `connected_pid`, but it outlasts the connection, until the process is dismissed.
  std::optional<pid_t> latest_pid(ProcessId process) const;

  /// Whether the process has offered a lifeline, which ends its connection as soon as it begins to die.
  bool is_watched(ProcessId process) const;

  /// These three do nothing for a process that is not connected.
  void send(ProcessId process, const PackedMessage& message);
  void send(control::Incarnation who, const PackedMessage& message);
  void nudge(ProcessId process);
  /// For news that may come at any time, also while the process is being replaced.
  void send_if_welcomed(ProcessId process, const control::ToRank& message) {
    core_.deliver_if_welcomed(process, message);
  }

 private:
  struct Link {
    std::optional<PacketChannel> channel;
    /// Known once the process's Hello is accepted.
    std::optional<control::Incarnation> who;
  };
  using Position = std::list<Link>::iterator;

  /// A process that has connected, until it is dismissed.
  struct Slot {
    control::Incarnation who;
    std::optional<Position> link;
    std::optional<pid_t> latest_pid;
    bool is_watched = false;
  };

  void accept();
  /// Handles the packets that have come, and closes the link at its end.
  void serve(Position link);
  /// These two return whether the connection goes on.
  bool handle(Position link, os::Packet& packet);
  bool greet(Position link, const control::Hello& hello);
  void close(Position link);
  Link* link_of(ProcessId process) const;
  void watch(Link& link, os::Descriptor lifeline);

  EventLoop& loop_;
  agent::Core& core_;
  os::Descriptor listener_;
  DescriptorWatch listener_watch_{loop_, listener_.get(), [this] { accept(); }};
  std::list<Link> links_;
  std::map<ProcessId, Slot> slots_;
  std::set<ProcessId> unwanted_;
};

}  // namespace ductile::launcher
