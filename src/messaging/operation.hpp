#pragma once

// The things that an endpoint carries out. The caller provides their memory, and keeps it and their buffers
// in place until they are complete or the endpoint has failed. Each can be started again once it is complete.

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
  /// Why it was given up, if it was. It may then count as cancelled too.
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

/// Can use the data of a long message where it arrives.
class FragmentConsumer {
 public:
  /// A piece that it refuses, or is not shown, goes to the receive's buffer. It runs none of the program's
  /// code. The borrower shows it nothing, since that thread may round differently.
  virtual bool try_consume(Bytes offset, std::span<const std::byte> fragment) = 0;

 protected:
  ~FragmentConsumer() = default;
};

class Receive : public Operation, public ListLink<Receive> {
 public:
  /// What it accepts.
  Envelope envelope;
  datatype::Buffer buffer;
  FragmentConsumer* consumer = nullptr;

  /// What it got, once it is complete.
  const Envelope& matched() const { return matched_; }
  Bytes message_size() const { return message_size_; }
  bool is_truncated() const { return message_size_ > buffer.size(); }
  Bytes stored_size() const { return is_truncated() ? buffer.size() : message_size_; }

 private:
  friend class Endpoint;
  friend class Inbound;
  friend class Matcher;

  Envelope matched_;
  Bytes message_size_ = 0;
  Bytes received_ = 0;
  /// Zero unless it waits for a match. Among the receives that are hashed, its place in the order of posting.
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

  /// Promises that it runs none of the program's code, so that the borrower advances it too.
  bool allows_async_progress = false;

 protected:
  ~Task() = default;

 private:
  friend class Endpoint;

  bool is_advancing_ = false;
  bool must_advance_again_ = false;
};

}  // namespace ductile::messaging
