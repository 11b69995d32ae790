#pragma once

// The one interface to a network. To add one, implement Backend, Port and Connection in a folder beside tcp/,
// and choose it in transport/backends.cpp. Finding peers, keys, confirmation and failures are not their
// business, but that of RemoteChannels.

#include <sys/resource.h>

#include <memory>
#include <span>
#include <string>
#include <utility>

#include "base/function_ref.hpp"
#include "os/descriptor.hpp"
#include "transport/remote/format.hpp"

namespace ductile::transport {

/// What a Connection tells. None of these destroys it, but they may write to any connection.
class ConnectionOwner {
 public:
  /// A payload of more than whole_payload_limit may come in pieces.
  virtual void on_frame(const FramePrefix& prefix, std::span<const std::byte> piece, bool is_last) = 0;
  /// Where the frame's next `size` bytes belong, or null.
  virtual std::byte* place_for(const FramePrefix& prefix, Bytes size) = 0;
  /// The connection has failed, or has something to push.
  virtual void note_work() = 0;

 protected:
  ~ConnectionOwner() = default;
};

/// Carries frames both ways between two endpoints, in order. Once it is destroyed, the network puts no byte
/// into the program's buffers.
class Connection : Pinned {
 public:
  explicit Connection(ConnectionOwner& owner) : owner_(owner) {}
  virtual ~Connection() = default;

  /// As in FrameSender, except that `commit` and `write` fill in the prefix's size. A frame may wait in a
  /// batch until `push`.
  virtual std::optional<std::span<std::byte>> reserve(Bytes wanted) = 0;
  virtual void commit(FramePrefix prefix) = 0;
  virtual std::optional<Bytes> write(FramePrefix prefix, std::span<const std::byte> payload) = 0;
  virtual void push() = 0;

  /// The bytes that `push` has yet to hand to the network.
  virtual Bytes batched() const = 0;
  /// Whether a payload that was written without a copy is still needed.
  virtual bool is_using_payload() const = 0;
  /// Whether anything still needs this end to poll.
  virtual bool has_unsent() const = 0;
  /// Whether a call is known to have got through to the peer's host, where it may wait for a long time.
  virtual bool has_reached_host() const { return false; }

  /// Whether anything has happened since the last call.
  bool take_news() { return std::exchange(has_news_, false); }
  /// Why the connection has failed. It is empty until then. What has arrived before is still delivered.
  const std::string& failure() const { return failure_; }

  void note_failure(std::string reason) {
    if (failure_.empty()) {
      failure_ = std::move(reason);
      note_news();
    }
  }

  /// The other end has broken the protocol, and nothing more is delivered.
  void refuse(std::string reason = "it sent a malformed frame") {
    is_refused_ = true;
    note_failure(std::move(reason));
  }

 protected:
  ConnectionOwner& owner() const { return owner_; }
  bool is_refused() const { return is_refused_; }

  void note_news() {
    has_news_ = true;
    owner_.note_work();
  }

  /// A `write` by way of `reserve` and `commit`.
  std::optional<Bytes> write_copy(FramePrefix prefix, std::span<const std::byte> payload) {
    const auto room = reserve(payload.size());
    if (!room) {
      return std::nullopt;
    }
    copy_bytes(room->data(), payload.data(), room->size());
    commit(prefix);
    return room->size();
  }

 private:
  ConnectionOwner& owner_;
  std::string failure_;
  bool has_news_ = false;
  bool is_refused_ = false;
};

/// Three quarters of a process's descriptors stay the program's.
inline std::size_t descriptors_for_connections() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur / 4;
}

class Port;

class PortOwner {
 public:
  using Accept = FunctionRef<std::unique_ptr<Connection>(ConnectionOwner&)>;

  /// Calls `accept` if the caller is welcome. It may destroy the port's earlier connection to that caller.
  virtual void on_call(Port& port, const Greeting& greeting, Accept accept) = 0;

 protected:
  ~PortOwner() = default;
};

/// One endpoint's access to one network. One thread uses it at a time, and it outlasts its connections.
class Port : Pinned {
 public:
  virtual ~Port() = default;

  virtual const PortAddress& address() const = 0;
  /// The port accepts no call while it has this many connections. The number may change.
  virtual std::size_t most_connections() const = 0;
  /// Whether calls wait for that reason.
  virtual bool has_waiting_callers() const { return false; }
  /// Returns null if it has just turned out that there is no room.
  virtual std::unique_ptr<Connection> call(ConnectionOwner& owner, const PortAddress& callee,
                                           const Greeting& greeting) = 0;

  /// Delivers what has arrived. Unless `is_thorough`, it may put off some of its duties for a few calls.
  virtual void poll(bool is_thorough) = 0;
  /// If it succeeds, one of the descriptors of `readiness` is readable as soon as there is a reason to poll.
  virtual bool try_prepare_to_sleep() = 0;
  virtual std::span<const os::Descriptor> readiness() const = 0;
};

/// One network, as this host reaches it. Any thread may use it. It outlasts its ports, and is released for a
/// checkpoint.
class Backend : Pinned {
 public:
  virtual ~Backend() = default;

  virtual NetworkId network() const = 0;
  virtual std::unique_ptr<Port> open_port(PortOwner& owner) = 0;
};

}  // namespace ductile::transport
