#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "transport/fabric/connected_channel.hpp"

namespace ductile::transport::fabric {

/// One endpoint's channels to and from other hosts. One thread uses it at a time, and it shares nothing of
/// libfabric's with another port.
class ConnectedChannels : Pinned {
 public:
  /// In `due` it keeps the time by which it must be polled again. A lost connection is reported after
  /// `patience`, unless that has been explained meanwhile.
  ConnectedChannels(Site& site, Address self, SinkDirectory& sinks, std::atomic<os::Nanoseconds>& due,
                    os::Nanoseconds patience = 2 * os::second);
  ~ConnectedChannels();

  FrameSender& connect(Address destination) { return channel_to(destination); }
  void accept_invitation(Address from, const std::string& card);
  void note_declined(Address to);
  /// No transfer to or from them touches memory after this.
  void give_up_on(const ProcessSet& dead);
  /// The job has ended, and another may take its processes' ids. No outlet to them may be used again.
  void forget(JobNumber job);

  /// Sends what is batched, delivers what has arrived, and says whether anything happened. That takes a
  /// system call, so a port that has been idle does nothing unless some microseconds have passed.
  bool poll();
  /// Has the next poll do all that it can.
  void force_full_poll();

  /// If it succeeds, one of the descriptors is readable as soon as there is a reason to poll.
  bool try_prepare_to_sleep();
  const std::array<os::Descriptor, 2>& readiness() const { return domain_.readiness(); }

  /// A process that ends with unread data resets its connections, and what it has sent may be lost. So it
  /// asks for confirmation, and polls until it has that.
  void request_confirmation();
  bool is_confirmed() const;

  /// Whether a channel is being made, or has failed for a reason that is not known yet.
  bool is_unsettled() const;
  Traffic traffic(const ProcessSet& among) const;

 private:
  friend class ConnectedChannel;

  ConnectedChannel& channel_to(Address peer);
  ConnectedChannel& channel_of(const Connection& connection) {
    return *channels_.at(key_of(connection.peer()));
  }
  bool try_accept(fi_info& request, std::span<const std::byte> data);
  /// Finds out which connections are still busy, and when the port is due.
  void review(os::Nanoseconds now);

  // For the channels.
  Address self() const { return self_; }
  Domain& domain() { return domain_; }
  SinkDirectory& sinks() { return sinks_; }
  Liaison& liaison() { return site_.liaison; }
  os::Nanoseconds patience() const { return patience_; }
  std::uint64_t polls() const { return polls_; }
  void note_activity(os::Nanoseconds now);
  void note_batch(os::Nanoseconds now);
  void need_poll_by(os::Nanoseconds time);

  Site& site_;
  Address self_;
  SinkDirectory& sinks_;
  std::atomic<os::Nanoseconds>& due_;
  os::Nanoseconds patience_;
  Domain domain_;
  std::unordered_map<std::uint64_t, std::unique_ptr<ConnectedChannel>> channels_;
  /// The domain's queues may still name them.
  std::vector<std::unique_ptr<ConnectedChannel>> retired_;
  std::uint64_t polls_ = 0;
  os::Nanoseconds active_at_ = 0;
  os::Nanoseconds next_idle_poll_ = 0;
  os::Nanoseconds next_events_ = 0;
  bool is_connecting_ = false;
  bool is_serving_ = false;
};

}  // namespace ductile::transport::fabric
