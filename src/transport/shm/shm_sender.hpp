#pragma once

#include <atomic>

#include "base/copy_bytes.hpp"
#include "transport/channel/channel.hpp"
#include "transport/shm/chunk_copier.hpp"
#include "transport/shm/pool.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/waker.hpp"

namespace ductile::transport::shm {

/// Sends to one endpoint of this host, through a ring of its own and the sender's pool.
class ShmSender final : public transport::FrameSender {
 public:
  ShmSender(Arena& arena, Pool& pool, Address source, Address destination);

  /// The fast path: a whole frame, of at most whole_payload_limit, or false if the ring is full.
  bool try_write_whole(const FrameHeader& header, const std::byte* payload, Bytes size) {
    const RingPosition lines = Slot::lines_for(size);
    Slot* slot = writer_.claim(lines);
    if (slot == nullptr) [[unlikely]] {
      return false;
    }
    copy_bytes(slot->payload(), payload, size);
    publish(*slot, lines, SlotKind::in_ring, header, size);
    return true;
  }

  std::optional<std::span<std::byte>> reserve(Bytes wanted) override;
  void commit(const FrameHeader& header) override;
  std::optional<Bytes> write(const FrameHeader& header, std::span<const std::byte> payload) override;
  void request_wake() override;

  /// The reader is dead, and will never free the chunks that it was sent.
  void give_up() { pool_.reclaim(writer_); }

  ProcessId destination() const { return destination_; }
  std::uint64_t frames_sent() const { return frames_sent_; }

 private:
  struct Reservation {
    Slot* slot = nullptr;
    Pool::Chunk* chunk = nullptr;
    Bytes size = 0;
  };

  void publish(Slot& slot, RingPosition lines, SlotKind slot_kind, const FrameHeader& header, Bytes size) {
    slot.size = static_cast<std::uint16_t>(size);
    slot.slot_kind = slot_kind;
    slot.kind = header.kind;
    slot.first = header.first;
    slot.second = header.second;
    writer_.publish(lines);
    ++frames_sent_;
    // A real fence would make each frame wait for its cache line. Without one, the load below may be stale,
    // so the reader looks again at a ring that it has stopped watching: see ShmChannels.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (writer_.ring().is_watched.load(std::memory_order_relaxed) == 0) [[unlikely]] {
      ring_doorbell();
    }
  }

  void ring_doorbell();

  Offset ring_offset_;
  RingWriter writer_;
  std::uint64_t frames_sent_ = 0;
  Pool& pool_;
  Mailbox& mailbox_;
  Waker waker_;
  Reservation reserved_;
  ChunkCopier copier_;
  ProcessId destination_;
};

}  // namespace ductile::transport::shm
