#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "os/clock.hpp"
#include "transport/channel/channel.hpp"
#include "transport/channel/discarding_sender.hpp"
#include "transport/locality.hpp"
#include "transport/shm/shm_channels.hpp"

namespace ductile::transport {

class Network;
class RemoteChannels;

namespace stream {
class StreamChannels;
}

/// What a thread sleeps on, and until when, after it has unlocked its endpoints. It keeps the futex mapped
/// meanwhile.
class SleepPlan {
 public:
  /// Any wake-up after this call ends the sleep, even one that comes before the sleep begins.
  void include(const std::shared_ptr<Network>& network, const shm::Waker& waker);
  void end_by(os::Nanoseconds deadline) { deadline_ = std::min(deadline, deadline_.value_or(deadline)); }
  void sleep() const;

 private:
  std::shared_ptr<Network> network_;
  const std::atomic<std::uint32_t>* futex_ = nullptr;
  std::uint32_t seen_ = 0;
  std::uint32_t mask_ = 0;
  std::optional<os::Nanoseconds> deadline_;
};

/// The way to one peer. If the sender is one over shared memory, `shared_memory` points to it too, so that
/// the fast path makes no virtual call.
struct Route {
  FrameSender* sender = nullptr;
  shm::ShmSender* shared_memory = nullptr;
};

/// All channels of one endpoint, over whichever transport reaches each peer. One thread uses it at a time.
class ChannelSet {
 public:
  ChannelSet(std::shared_ptr<Network> network, Address self, SinkDirectory& sinks);
  /// Wakes the endpoint's sleepers, so that they release the network.
  ~ChannelSet();

  /// Call it for each peer until the route has a sender. It has none while the peer's host is unknown or
  /// cannot be reached yet.
  Route connect(Address destination);
  /// Drops the channels to another job's processes. Those to other hosts carry what that job sends too, and
  /// stay while it is a neighbour.
  void disconnect(JobNumber job);
  /// Frees the buffers that dead processes were holding. No transfer to or from them touches memory after
  /// this.
  void give_up_on(const ProcessSet& dead);

  bool shares_memory_with(ProcessId process) const {
    return process == self_.process ||
           (stream_ == nullptr && job_of(process) == job_of(self_.process) && locality_.is_local(process));
  }

  /// Delivers what has arrived, and says whether anything happened.
  bool poll() {
    const bool happened = has_sockets_ && poll_sockets();
    return shared_memory_.poll() || happened;
  }

  /// The channels within this job and host.
  shm::ShmChannels& shared_memory() { return shared_memory_; }
  /// Whether a poll would find nothing, as far as that is known without one.
  bool is_quiet() const { return !has_sockets_ && !shared_memory_.has_news(); }

  /// For direct copies. The process must share memory with this one.
  shm::OwnMemory& own_memory();
  shm::PeerMemory& memory_of(ProcessId process);

  /// Has the next poll leave nothing out to save time.
  void force_full_poll();

  /// Has the next frame from anyone end the sleep. It fails if one is already waiting.
  bool try_prepare(SleepPlan& plan);

  /// Any thread may use the waker.
  shm::Waker& waker() { return waker_; }
  std::atomic<os::Nanoseconds>& last_yield_here();

  Traffic traffic(const ProcessSet& among) const;

  // For other hosts: see RemoteChannels.

  /// The network's `remote` must be open.
  void on_note(Address from, const std::string& bytes);
  void on_note_returned(Address to);
  void request_confirmation();
  bool is_confirmed() const;
  bool is_unsettled() const;
  /// When the channels must next be polled. Any thread may ask.
  os::Nanoseconds due() const { return due_; }
  /// Ends every transfer with other hosts. No route to one may be used again.
  void close_remote();

 private:
  /// The channels to the processes of another job. They lie in that job's arena, and its replies come through
  /// this job's.
  struct OtherJob {
    OtherJob(std::shared_ptr<shm::Arena> theirs, const shm::Budget& budget, Address self,
             SinkDirectory& sinks)
        : arena(std::move(theirs)), channels(*arena, budget, self, sinks) {}

    std::shared_ptr<shm::Arena> arena;
    shm::ShmChannels channels;
  };

  bool poll_sockets();
  RemoteChannels& open_remote();
  Route connect_to_other_job(Address destination);

  std::shared_ptr<Network> network_;
  bool has_sockets_ = false;
  shm::ShmChannels shared_memory_;
  shm::Waker waker_;
  Address self_;
  SinkDirectory& sinks_;
  std::map<JobNumber, OtherJob> other_jobs_;
  std::map<ProcessId, shm::PeerMemory> peer_memories_;
  DiscardingSender discarding_sender_;
  const Locality& locality_;
  std::unique_ptr<stream::StreamChannels> stream_;
  std::atomic<os::Nanoseconds> due_{os::never};
  std::unique_ptr<RemoteChannels> remote_;
};

}  // namespace ductile::transport
