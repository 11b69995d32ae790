#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "control/protocol/job_messages.hpp"
#include "launcher/loop/packet_channel.hpp"

namespace ductile::launcher {

using EventHandler = std::function<void(control::Event)>;

/// The agent's end of the connections that link_messages.hpp describes. It settles who may connect, keeps
/// their statuses and lifelines, and turns the rest into events.
class RankLinks : Pinned {
 public:
  /// Is called when a process has been told an attachment.
  using AttachmentHandler = std::function<void(ProcessId, control::Generation)>;

  /// The handlers may only tell and nudge.
  RankLinks(EventLoop& loop, os::Descriptor listener, EventHandler emit, AttachmentHandler attached);

  /// From now on this incarnation may connect, and no other of its process.
  /// Only one that is restored may be of an earlier release.
  void expect(control::Incarnation who, bool is_restored);
  /// Handles all that the process has said, closes its connection, and accepts no other.
  void dismiss(control::Incarnation who);

  /// Drops the connections of those that have died before they were heard, since others take their names.
  void hang_up_on_all();
  std::vector<control::Incarnation> connected() const;
  /// The process at the other end, which may be a descendant of the one that was started.
  std::optional<pid_t> connected_pid(ProcessId process) const;
  /// The same, or the last that there was, until the process is dismissed.
  std::optional<pid_t> latest_pid(ProcessId process) const;

  /// Whether the process has offered a lifeline, which ends its connection as soon as it begins to die.
  bool is_watched(ProcessId process) const;

  void tell(ProcessId process, const control::ToRank& message, PacketChannel::Enclosure enclosed);
  /// The same, unless another incarnation has taken its place.
  void tell(control::Incarnation who, const control::ToRank& message, PacketChannel::Enclosure enclosed);
  void tell_all(const control::TellAll& order, const PacketChannel::Enclosure& enclosed);

  /// For what means nothing to a process that has no attachment yet.
  void tell_if_welcomed(ProcessId process, const control::ToRank& message);
  void nudge(ProcessId process);

  /// Asks every connected process what it is doing. `answered` is called whenever the last answer comes.
  void ask_status(Callback answered);
  bool all_have_answered() const { return unanswered_ == 0; }
  /// The answer to the latest question, if it has come.
  std::optional<control::Status> status_of(ProcessId process) const;

 private:
  struct Link {
    std::optional<PacketChannel> channel;
    /// Known once its Hello is accepted.
    std::optional<control::Incarnation> who;
    bool welcomed = false;
    bool owes_status = false;
    std::optional<control::Status> status;
  };
  using Position = std::list<Link>::iterator;

  struct Slot {
    control::Incarnation who;
    bool is_restored = false;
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
  void settle_status(Link& link, std::optional<control::Status> status);
  void close(Position link);
  Link* link_of(ProcessId process) const;
  void watch(Link& link, os::Descriptor lifeline);

  EventLoop& loop_;
  EventHandler emit_;
  AttachmentHandler attached_;
  os::Descriptor listener_;
  DescriptorWatch listener_watch_;
  std::list<Link> links_;
  std::map<ProcessId, Slot> slots_;
  std::size_t unanswered_ = 0;

  Callback answered_;
};

}  // namespace ductile::launcher
