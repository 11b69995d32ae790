#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "transport/shm/shm_receiver.hpp"
#include "transport/shm/shm_sender.hpp"

namespace ductile::transport::shm {

/// One endpoint's channels to and from the endpoints of its host. It polls the rings that were recently
/// active and hears of the others at its doorbell, so an idle peer costs nothing.
///
/// A writer publishes a frame and then reads whether its ring is watched, with no fence between. So it may
/// see "watched" while the frame is still in its core's store buffer, and the reader may stop watching
/// without seeing the frame. The reader therefore keeps looking at such a "settling" ring, until it has been
/// unwatched for Ring::time_to_settle.
class ShmChannels : Pinned {
 public:
  ShmChannels(Arena& arena, const Budget& budget, Address self, SinkDirectory& sinks);

  ShmSender& connect(Address destination);
  void give_up_on(const ProcessSet& dead);
  Pool& pool() { return pool_; }

  /// Delivers what has arrived, and says whether anything happened.
  bool poll() {
    bool happened = false;
    if (mailbox_.doorbell.load(std::memory_order_relaxed) != Offset{}) [[unlikely]] {
      answer_doorbell();
      happened = true;
    }
    for (ShmReceiver* receiver : watched_) {
      happened |= receiver->poll();
    }
    if (++polls_ % polls_per_look == 0) [[unlikely]] {
      happened |= polls_ % polls_per_sweep == 0 ? sweep() : look_at_settling_rings();
    }
    return happened;
  }

  /// Whether `poll` would find something.
  bool has_news() const {
    return mailbox_.doorbell.load(std::memory_order_relaxed) != Offset{} ||
           std::ranges::any_of(watched_, &ShmReceiver::has_frame);
  }

  /// Whether any writer has frames for this endpoint that wait for that writer's progress.
  bool has_backlogs() const { return mailbox_.backlogs.load(std::memory_order_relaxed) != 0; }
  void for_each_backlog(FunctionRef<void(ProcessId)> visit) const;

  /// Has the next frame from anyone wake this endpoint. It fails if one is already waiting.
  bool try_prepare_to_sleep();

  /// When a sleeper must wake to look at the settling rings, if there are any.
  std::optional<os::Nanoseconds> next_look() const;

  Traffic traffic(const ProcessSet& among) const { return traffic_among(among, senders_, receivers_); }

 private:
  static constexpr std::size_t always_watched = 2;
  static constexpr std::uint32_t polls_per_sweep = 16384;
  /// How often the settling rings are looked at. A program that only tests now and then never sleeps, and
  /// must not wait a whole sweep for a frame that was missed.
  static constexpr std::uint32_t polls_per_look = 64;

  void answer_doorbell();
  void add_receiver(Ring& ring);
  /// These two say whether they have found a frame.
  bool sweep();
  bool look_at_settling_rings();
  bool try_stop_watching(ShmReceiver& receiver);

  Mailbox& mailbox_;
  std::vector<ShmReceiver*> watched_;
  std::uint32_t polls_ = 0;
  std::vector<ShmReceiver*> settling_;
  os::Nanoseconds settled_by_ = 0;
  Arena& arena_;
  Address self_;
  SinkDirectory& sinks_;
  RingAllocator rings_;
  Pool pool_;
  std::vector<std::unique_ptr<ShmReceiver>> receivers_;
  std::vector<std::unique_ptr<ShmSender>> senders_;
};

}  // namespace ductile::transport::shm
