#pragma once

#include <cstdint>

#include "transport/channel/channel.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/waker.hpp"

namespace ductile::transport::shm {

/// Receives from one endpoint of this host.
class ShmReceiver {
 public:
  ShmReceiver(Arena& arena, Ring& ring, FrameSink& sink)
      : reader_(ring),
        sink_(sink),
        arena_(arena),
        writer_waker_(arena, ring.source),
        source_(ring.source.process) {}

  /// Delivers the frames that are waiting, and says whether there were any.
  bool poll() {
    if (reader_.peek() == nullptr) {
      return false;
    }
    deliver_waiting();
    return true;
  }

  /// Stops polling the ring, so that the writer must use the doorbell. It fails if a frame has just arrived.
  bool try_stop_watching();

  /// Starts watching again if there is a frame for which the writer has not used the doorbell.
  bool try_reclaim();

  /// Whether no frame has come since this was last asked.
  bool has_been_idle();

  ProcessId source() const { return source_; }
  std::uint64_t frames_received() const { return frames_received_; }

  /// Whether ShmChannels has stopped watching this ring so recently that it must look at it once more.
  bool is_settling = false;

 private:
  void deliver_waiting();
  bool deliver(Slot& slot);
  void wake_writer_if_wanted();

  RingReader reader_;
  FrameSink& sink_;
  std::uint64_t frames_received_ = 0;
  RingPosition next_wake_check_ = 0;
  RingPosition position_when_asked_ = 0;
  Arena& arena_;
  Waker writer_waker_;
  ProcessId source_;
};

}  // namespace ductile::transport::shm
