#pragma once

#include <atomic>

#include "base/copy_bytes.hpp"
#include "transport/channel/channel.hpp"
#include "transport/shm/chunk_copier.hpp"
#include "transport/shm/pool.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/ring_allocator.hpp"
#include "transport/shm/waker.hpp"

namespace ductile::transport::shm {

/// Sends to one endpoint of this host, through a ring of its own and the sender's pool.
class ShmSender final : public transport::FrameSender {
 public:
  ShmSender(Arena& arena, RingAllocator& rings, Pool& pool, Address source, Address destination);

  /// The fast path: a whole frame that lies in the ring or in one chunk, or false if there is no room for
  /// that. For the id see ChunkLabel.
  bool try_write_whole(const FrameHeader& header, const std::byte* payload, Bytes size,
                       std::uint64_t payload_id = 0) {
    if (size <= Slot::first_line_payload) [[likely]] {
      return try_write_in_ring(header, payload, size, 1);
    }
    return size <= Pool::usual_chunk && try_write_longer({header}, {payload, size}, payload_id);
  }

  Bytes whole_limit() const override { return whole_limit_; }
  std::optional<std::span<std::byte>> reserve(Bytes wanted) override;
  void commit(const FrameHeader& header) override;
  std::optional<Bytes> write(const FrameHeader& header, std::span<const std::byte> payload) override;
  std::optional<os::Nanoseconds> request_wake() override;

  /// Says what the frame that was just written holds, so that others can refer to the same chunk.
  void label_latest(const ChunkLabel& label);
  /// Writes a frame that refers to the chunk with that label, if the pool still has one of at most `most`
  /// bytes.
  std::optional<Bytes> try_write_again(const FrameHeader& header, const ChunkLabel& label, Bytes most);

  /// Tells the reader whether more frames are waiting for this process to make progress.
  void announce_backlog(bool has_backlog) {
    if (has_backlog != has_backlog_) {
      change_backlog();
    }
  }

  CopyClaims& claims() const { return writer_.ring().claims; }
  /// For a change to the claims.
  void wake_reader() { waker_.wake_if_sleeping(); }

  /// The reader is dead, and will never free the chunks that it was sent.
  void give_up() { pool_.reclaim(writer_); }

  ProcessId destination() const { return destination_; }
  std::uint64_t frames_sent() const { return frames_sent_; }

 private:
  bool try_write_in_ring(const FrameHeader& header, const std::byte* payload, Bytes size,
                         RingPosition lines) {
    if (!writer_.has_known_room(lines) && !try_make_room(lines)) [[unlikely]] {
      return false;
    }
    Slot& slot = writer_.next();
    copy_bytes(slot.payload(), payload, size);
    publish(slot, lines, SlotKind::in_ring, header, size);
    return true;
  }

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

  bool try_write_longer(FrameHeader header, std::span<const std::byte> payload,
                        std::uint64_t payload_id) noexcept;
  bool try_write_whole_chunk(const FrameHeader& header, std::span<const std::byte> payload,
                             std::uint64_t payload_id) noexcept;
  void publish_chunk(const FrameHeader& header, Offset chunk, Bytes size);

  /// A small ring grows when a burst fills it.
  [[gnu::cold]] bool try_make_room(RingPosition lines) noexcept;
  bool try_grow() noexcept;
  [[gnu::cold]] void ring_doorbell() noexcept;
  void change_backlog();

  Offset ring_offset_;
  RingWriter writer_;
  Bytes whole_limit_;
  std::uint64_t frames_sent_ = 0;
  Arena& arena_;
  RingAllocator& rings_;
  Pool& pool_;
  Mailbox& mailbox_;
  Waker waker_;
  /// What `reserve` has given out. The offset is zero if that is in the ring.
  std::span<std::byte> reserved_;
  Offset reserved_offset_{};
  ChunkCopier copier_;
  ProcessId destination_;
  bool has_backlog_ = false;
};

}  // namespace ductile::transport::shm
