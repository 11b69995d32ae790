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

  bool has_frame() const { return reader_.has_slot(); }

  /// The short path, past the sink. If the next frame has this header, `try_take` is shown its payload, and
  /// may accept the frame. The caller has seen `has_frame`.
  template <class TryTake>
  bool try_take_next(const FrameHeader& header, TryTake try_take) {
    Slot& slot = reader_.next();
    if (slot.kind != header.kind || slot.first != header.first || slot.second != header.second) [[unlikely]] {
      return false;
    }
    if (slot.slot_kind == SlotKind::in_ring && slot.size <= Slot::first_line_payload) [[likely]] {
      const bool is_taken = try_take(std::span<const std::byte>(slot.payload(), slot.size));
      if (is_taken) {
        consume(1);
      }
      return is_taken;
    }
    const std::span<const std::byte> payload = mapped_payload_of(slot);
    const bool is_taken = !payload.empty() && try_take(payload);
    if (is_taken) {
      consume(lines_of(slot));
    }
    return is_taken;
  }

  /// Delivers the frames that are waiting, and says whether there were any.
  bool poll() {
    if (!has_frame()) {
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

  bool has_backlog() const { return reader_.ring().has_backlog.load(std::memory_order_relaxed); }
  CopyClaims& claims() const { return reader_.ring().claims; }
  ProcessId source() const { return source_; }
  std::uint64_t frames_received() const { return frames_received_; }

  /// Whether ShmChannels has stopped watching this ring so recently that it must look at it once more.
  bool is_settling = false;

 private:
  void consume(RingPosition lines) {
    ++frames_received_;
    reader_.consume(lines);
    wake_writer_if_wanted();
  }

  /// There is no fence before the load, which would wait for a whole chunk's stores. So the writer looks
  /// again by itself: see RingWriter::request_wake.
  void wake_writer_if_wanted() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (reader_.ring().writer_wants_wake.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      wake_writer();
    }
  }

  static RingPosition lines_of(const Slot& slot) {
    return slot.slot_kind == SlotKind::in_ring ? Slot::lines_for(slot.size) : 1;
  }

  /// Empty for a wrap slot, and for a chunk that this process has not mapped yet.
  std::span<const std::byte> mapped_payload_of(Slot& slot) const noexcept;
  void deliver_waiting();
  bool deliver(Slot& slot);
  [[gnu::cold]] void wake_writer() noexcept;

  RingReader reader_;
  FrameSink& sink_;
  std::uint64_t frames_received_ = 0;
  RingPosition position_when_asked_ = 0;
  Arena& arena_;
  Waker writer_waker_;
  ProcessId source_;
};

}  // namespace ductile::transport::shm
