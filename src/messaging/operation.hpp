#pragma once

// The things that an endpoint carries out. The caller provides their memory, and keeps it and their buffers
// in place until they are complete or the endpoint has failed. Each can be started again once it is complete.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/error_class.hpp"
#include "base/intrusive_list.hpp"
#include "datatype/buffer.hpp"
#include "messaging/failures.hpp"

namespace ductile::messaging {

class Endpoint;
class Peer;
class Task;

class Operation {
 public:
  /// Any thread may ask, without access to the endpoint. Once it is true the endpoint has let go of the
  /// operation, and its results can be read.
  bool is_complete() const { return is_complete_.load(std::memory_order_acquire); }
  bool was_cancelled() const { return was_cancelled_; }
  /// Why the operation was given up, if it was. It may then count as cancelled too.
  FailureCause failure_cause() const { return failure_cause_; }

  /// The task to advance whenever this completes, if any.
  Task* task = nullptr;

 private:
  friend class Endpoint;

  std::atomic<bool> is_complete_{true};
  bool was_cancelled_ = false;
  FailureCause failure_cause_ = FailureCause::none;
};

enum class SendMode : std::uint8_t {
  standard,
  /// Completes only after a receive has matched it.
  synchronous,
};

class Send : public Operation, public ListLink<Send> {
 public:
  /// A group's member, whatever the lane.
  Address destination;
  /// Its source is the sender's own rank.
  Envelope envelope;
  datatype::Buffer buffer;
  SendMode mode = SendMode::standard;
  /// Sends with the same Endpoint::next_payload_id have the same bytes, which may then be written to shared
  /// memory once for all. Zero promises nothing.
  std::uint64_t payload_id = 0;

 private:
  friend class Outbound;

  enum class Stage : std::uint8_t {
    queued,
    sending_fragments,
    awaiting_match,
    cancelling,
    sending_data,
    flushing
  };

  Stage stage_ = Stage::queued;
  Bytes sent_ = 0;
  Bytes wanted_ = 0;
  std::uint64_t rendezvous_id_ = 0;
};

/// Uses the data of a long message where it arrives, which saves the copy to the receive's buffer.
class FragmentConsumer {
 public:
  /// A fragment that the consumer refuses, or is not shown, goes to the receive's buffer. The consumer runs
  /// none of the program's code. Asynchronous progress shows it nothing, since the service thread may have
  /// another rounding mode.
  virtual bool try_consume(Bytes offset, std::span<const std::byte> fragment) = 0;

 protected:
  ~FragmentConsumer() = default;
};

class Receive : public Operation, public ListLink<Receive> {
 public:
  /// The messages that the receive matches.
  Envelope envelope;
  datatype::Buffer buffer;
  FragmentConsumer* consumer = nullptr;

  /// These describe the message, once the receive is complete.
  const Envelope& matched() const { return matched_; }
  Bytes message_size() const { return message_size_; }
  bool is_truncated() const { return message_size_ > buffer.size(); }
  Bytes stored_size() const { return is_truncated() ? buffer.size() : message_size_; }

 private:
  friend class Endpoint;
  friend class Inbound;
  friend class Matcher;
  friend class RendezvousReceiver;

  /// Appends to what has been received, as far as the buffer has room.
  void store(std::span<const std::byte> bytes) {
    const Bytes offset = std::min(received_, buffer.size());
    received_ += bytes.size();
    buffer.write(offset, bytes.first(std::min(bytes.size(), buffer.size() - offset)));
  }

  /// Stores the fragment, unless the consumer may have it and takes it.
  void take_fragment(std::span<const std::byte> fragment, bool may_consume) {
    if (consumer != nullptr && may_consume && consumer->try_consume(received_, fragment)) {
      received_ += fragment.size();
    } else {
      store(fragment);
    }
  }

  Envelope matched_;
  Bytes message_size_ = 0;
  Bytes received_ = 0;
  /// Zero unless the receive is posted. Once it is hashed, this is its place in the order of posting.
  std::uint64_t posted_as_ = 0;
};

/// Work of a higher layer that is made of operations, such as a collective. The endpoint advances it from
/// within whichever MPI call is making progress.
class Task : public Operation, public ListLink<Task> {
 public:
  /// Called with access to the endpoint, when the task starts and after operations that name it have
  /// completed. It returns whether the task is finished, which it may be only when none of them is pending.
  /// An exception ends the job, so a task keeps the errors that it can survive.
  virtual bool advance() = 0;

  /// Promises that the task runs none of the program's code, so that the service thread may advance it too.
  bool allows_async_progress = false;

 protected:
  ~Task() = default;

 private:
  friend class Endpoint;

  bool is_advancing_ = false;
  bool must_advance_again_ = false;
};

}  // namespace ductile::messaging
