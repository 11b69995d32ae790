#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "transport/fabric/connected_channel.hpp"

namespace ductile::transport::fabric {

/// One endpoint's channels to and from other hosts, with one connection for each peer. It shares no object of
/// libfabric with another endpoint.
class ConnectedChannels final : public RemoteChannels {
 public:
  /// A lost connection is reported after `patience`, unless the peer's end has explained it meanwhile.
  ConnectedChannels(const Provider& provider, RemoteAccess& access, Address self, SinkDirectory& sinks,
                    std::atomic<os::Nanoseconds>& due, os::Nanoseconds patience = 2 * os::second);
  ~ConnectedChannels() override;

  FrameSender& sender_to(Address destination) override { return channel_to(destination); }
  /// Every note is an Invitation.
  void on_note(Address from, const std::string& bytes) override;
  void on_note_returned(Address to) override;
  void give_up_on(const ProcessSet& dead) override;
  void forget(JobNumber job) override;

  /// Polling takes a system call, so idle channels do nothing unless some microseconds have passed.
  bool poll() override;
  void force_full_poll() override;
  bool try_prepare_to_sleep() override;
  std::span<const os::Descriptor> readiness() const override { return domain_.readiness(); }

  /// A process that ends with unread data resets its TCP connections, which loses what it has sent.
  void request_confirmation() override;
  bool is_confirmed() const override;

  bool is_unsettled() const override;
  Traffic traffic(const ProcessSet& among) const override;

 private:
  friend class ConnectedChannel;

  ConnectedChannel& channel_to(Address peer);
  ConnectedChannel& channel_of(const Connection& connection) {
    return *channels_.at(key_of(connection.peer()));
  }
  bool try_accept(fi_info& request, std::span<const std::byte> data);
  /// Finds out which connections are still busy, and when the next poll is due.
  void review(os::Nanoseconds now);

  // For the channels.
  Address self() const { return self_; }
  Domain& domain() { return domain_; }
  SinkDirectory& sinks() { return sinks_; }
  OutOfBand& out_of_band() { return access_.out_of_band; }
  os::Nanoseconds patience() const { return patience_; }
  std::uint64_t polls() const { return polls_; }
  void note_activity(os::Nanoseconds now);
  void note_batch(os::Nanoseconds now);
  void need_poll_by(os::Nanoseconds time);

  RemoteAccess& access_;
  Address self_;
  SinkDirectory& sinks_;
  std::atomic<os::Nanoseconds>& due_;
  os::Nanoseconds patience_;
  Domain domain_;
  std::unordered_map<std::uint64_t, std::unique_ptr<ConnectedChannel>> channels_;
  /// The channels to forgotten jobs. The domain's queues may still name their work requests.
  std::vector<std::unique_ptr<ConnectedChannel>> retired_;
  std::uint64_t polls_ = 0;
  os::Nanoseconds active_at_ = 0;
  os::Nanoseconds next_idle_poll_ = 0;
  os::Nanoseconds next_events_ = 0;
  bool is_connecting_ = false;
  bool is_serving_ = false;
};

}  // namespace ductile::transport::fabric
