#pragma once

// What every transport offers: ordered, reliable, one-way channels of frames between endpoints.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "base/copy_bytes.hpp"
#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "base/process_set.hpp"
#include "os/clock.hpp"

namespace ductile::transport {

namespace shm {
class ShmReceiver;
}

/// The part of a frame that the layer above fills in. A transport only carries it.
struct FrameHeader {
  std::uint8_t kind = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};

/// The most that a channel carries as one frame in every case. See FrameSender::whole_limit.
inline constexpr Bytes whole_payload_limit = 2 * kibibyte;

/// The sending end of a channel. Nothing here blocks: a full channel is an ordinary result.
class FrameSender : Pinned {
 public:
  virtual ~FrameSender() = default;

  /// A payload up to this size is never split. It does not fall, and is at least 64 bytes.
  virtual Bytes whole_limit() const { return whole_payload_limit; }

  /// Room for the next frame's payload, to be filled and committed, or nothing if the channel is full. The
  /// room is smaller than `wanted` only where that exceeds whole_limit.
  virtual std::optional<std::span<std::byte>> reserve(Bytes wanted) = 0;
  virtual void commit(const FrameHeader& header) = 0;

  /// Sends one frame with as much of `payload` as fits, and says how much that was. More than 64 KiB may be
  /// sent without a copy, and must stay in place until is_flushed.
  virtual std::optional<Bytes> write(const FrameHeader& header, std::span<const std::byte> payload) {
    const auto room = reserve(payload.size());
    if (!room) {
      return std::nullopt;
    }
    copy_bytes(room->data(), payload.data(), room->size());
    commit(header);
    return room->size();
  }

  /// The caller has no more frames for now. A sender that batches frames may wait for this.
  virtual void pause() {}

  /// The caller has more to send once a frame has come back, and that should not wait for the program's next
  /// call.
  virtual void await_answer() {}

  /// Whether all that was committed will arrive without further calls.
  virtual bool is_flushed() const { return true; }

  /// Has the threads that sleep on the sending endpoint woken when a full channel has room again.
  /// The result, if any, is when the sleeper must look again by itself.
  virtual std::optional<os::Nanoseconds> request_wake() { return std::nullopt; }
};

/// Takes the frames of one channel.
class FrameSink {
 public:
  /// The payload is valid only during the call. The result says whether another frame is welcome right now,
  /// which a transport may ignore.
  virtual bool deliver(const FrameHeader& header, std::span<const std::byte> payload) = 0;

  /// Where the payload of the next frame belongs, or null. A transport that puts it there delivers it there.
  virtual std::byte* place_for(const FrameHeader& /*header*/, Bytes /*size*/) { return nullptr; }

  /// The channel is a ring from a process of this job, which the sink may use until the endpoint detaches.
  virtual void on_ring(shm::ShmReceiver& /*receiver*/) {}

 protected:
  ~FrameSink() = default;
};

/// Tells a transport where the frames of a new channel go.
class SinkDirectory {
 public:
  virtual FrameSink& sink_for(Address source) = 0;

 protected:
  ~SinkDirectory() = default;
};

/// Counts the frames through an endpoint's channels. When a job's sums are equal, nothing is under way.
struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;

  Traffic& operator+=(const Traffic& other) {
    sent += other.sent;
    received += other.received;
    return *this;
  }

  bool operator==(const Traffic&) const = default;
};

/// Counts the frames of a transport's channels to and from these processes.
template <class Senders, class Receivers>
Traffic traffic_among(const ProcessSet& processes, const Senders& senders, const Receivers& receivers) {
  Traffic total;
  for (const auto& sender : senders) {
    total.sent += processes.contains(sender->destination()) ? sender->frames_sent() : 0;
  }
  for (const auto& receiver : receivers) {
    total.received += processes.contains(receiver->source()) ? receiver->frames_received() : 0;
  }
  return total;
}

/// The record with which the bytes begin, if there are enough.
template <class Record>
std::optional<Record> read_record(std::span<const std::byte> bytes) {
  if (bytes.size() < sizeof(Record)) {
    return std::nullopt;
  }
  Record record;
  std::memcpy(&record, bytes.data(), sizeof record);
  return record;
}

}  // namespace ductile::transport
