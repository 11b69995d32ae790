#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "transport/channel/discarding_sender.hpp"
#include "transport/remote/connection_cache.hpp"
#include "transport/remote/remote_access.hpp"

namespace ductile::transport {

struct Patience {
  /// A lost connection is reported after this long, unless the peer's end has explained it meanwhile.
  os::Nanoseconds for_explanation = 2 * os::second;
  /// A call that has not reached the peer's host by then has failed.
  os::Nanoseconds for_answer = 10 * os::second;
};

/// One endpoint's channels to and from other hosts. One thread uses it at a time. Once it is destroyed, the
/// network touches none of the endpoint's buffers.
class RemoteChannels final : PortOwner, Pinned {
 public:
  /// Frames are delivered to `sinks`. `due` is kept at the time by which the channels must be polled again,
  /// and `access.polling` is told whenever that comes forward.
  RemoteChannels(RemoteAccess& access, Address self, SinkDirectory& sinks, std::atomic<os::Nanoseconds>& due,
                 Patience patience = {})
      : access_(access), self_(self), sinks_(sinks), due_(due), patience_(patience) {}
  ~RemoteChannels();

  /// The sender may be full until the peer has been found. If the peer has ended, it drops frames.
  FrameSender& sender_to(Address destination) { return channel_to(destination); }
  /// See OutOfBand::send_note. Every note is an Invitation.
  void on_note(Address from, const std::string& bytes);
  void on_note_returned(Address to);
  /// No transfer to or from these processes touches memory after this.
  void give_up_on(const ProcessSet& dead);
  /// The job has ended, and another may take its processes' ids. No sender to them is used again.
  void forget(JobNumber job);

  /// Sends what is batched, delivers what has arrived, and says whether anything happened. Polling may take a
  /// system call, so idle channels do nothing unless some microseconds have passed.
  bool poll();
  /// Has the next poll do all that it can.
  void force_full_poll() { is_full_poll_due_ = true; }
  /// If it succeeds, one of the descriptors shown to `watch` is readable as soon as there is a reason to
  /// poll.
  bool try_prepare_to_sleep(FunctionRef<void(const os::Descriptor&)> watch);

  /// What a process has sent may be lost if it ends too soon. So before it ends it asks its peers to confirm
  /// all frames so far, and polls until they have, or cannot any more.
  void request_confirmation();
  bool is_confirmed() const;

  /// Whether a channel is being set up, or has failed for a reason that is not known yet.
  bool is_unsettled() const { return unsettled_ > 0; }
  /// Counts the frames to and from these processes. A frame that is dropped counts as sent.
  Traffic traffic(const ProcessSet& among) const;

 private:
  friend class RemoteChannel;

  void on_call(Port& port, const Greeting& greeting, Accept accept) override;
  RemoteChannel& channel_to(Address peer);
  /// Finds out which channels are still busy, and when the next poll is due.
  void review(os::Nanoseconds now);
  void need_poll_by(os::Nanoseconds time);
  ConnectionCache& open(Backend& backend);

  // For the channels.
  Address self() const { return self_; }
  SinkDirectory& sinks() { return sinks_; }
  OutOfBand& out_of_band() { return access_.out_of_band; }
  FrameSender& discarding_sender() { return discarding_sender_; }
  const Patience& patience() const { return patience_; }
  /// How many times longer than usual to wait for a peer. While many channels are being set up each is slow,
  /// and reminding all their peers would only slow them further.
  std::int64_t crowding() const { return std::clamp<std::int64_t>(unsettled_ / 2, 1, 64); }
  std::uint64_t polls() const { return polls_; }
  /// These open a port when it is first needed. The first returns null if this end cannot use the network.
  ConnectionCache* cache_for(NetworkId network);
  ConnectionCache& best_cache(bool may_be_fast);
  bool is_fast(const ConnectionCache& cache) const {
    return cache.network() != access_.backends.plain->network();
  }
  /// Does nothing, and returns false, if there is no other network to fall back to.
  bool try_give_up_fast(const ConnectionCache& cache, const std::string& reason);
  void note_busy(RemoteChannel& channel) {
    if (!channel.ListLink<RemoteChannels>::is_linked()) {
      busy_.push_back(channel);
    }
  }
  void note_sending(os::Nanoseconds now, bool is_unfinished);
  void note_stage(os::Nanoseconds now, int change_in_unsettled);
  void set_reminder(RemoteChannel& channel, os::Nanoseconds before, os::Nanoseconds after);

  RemoteAccess& access_;
  Address self_;
  SinkDirectory& sinks_;
  std::atomic<os::Nanoseconds>& due_;
  Patience patience_;
  DiscardingSender discarding_sender_;
  std::vector<std::unique_ptr<ConnectionCache>> caches_;
  /// The channels that may have something to do. A poll looks at no other.
  IntrusiveList<RemoteChannel, RemoteChannels> busy_;
  std::set<std::pair<os::Nanoseconds, RemoteChannel*>> reminders_;
  std::unordered_map<std::uint64_t, RemoteChannel> channels_;
  std::int64_t unsettled_ = 0;
  std::uint64_t polls_ = 1;
  os::Nanoseconds active_at_ = 0;
  os::Nanoseconds next_idle_poll_ = 0;
  bool is_full_poll_due_ = false;
  bool has_changed_stage_ = false;
};

}  // namespace ductile::transport
