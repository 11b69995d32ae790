#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "transport/fabric/domain.hpp"
#include "transport/fabric/format.hpp"

namespace ductile::transport::fabric {

/// One posted send or receive. A completion queue may name it even after its connection is closed, so it
/// lasts as long as the domain is read.
struct WorkRequest {
  enum class State : std::uint8_t { idle, posted, done };

  /// Scratch space for the provider. It comes first, so that its address is the request's.
  fi_context2 context{};
  Connection* connection = nullptr;
  State state = State::idle;
  /// The size of a message that has been received.
  Bytes size = 0;
};

/// Carries messages both ways between two endpoints, and owns the memory of their batches.
class Connection : public ListLink<Connection> {
 public:
  /// The batches that can be under way in each direction.
  static constexpr std::size_t most_batches = 4;

  Connection(Domain& domain, Address peer) : domain_(domain), peer_(peer) {}
  ~Connection() { unlink_if_linked(); }

  Address peer() const { return peer_; }
  /// Whether messages may go from and to any memory, and not only registered memory.
  bool carries_bulk() const { return !domain_.provider().registers_memory(); }

  /// The end that gets the invitation connects, and the end that sent it accepts.
  void connect(const Invitation& invitation, Address self);
  void accept(fi_info& request, const Invitation& invitation);
  /// The provider touches no memory after this.
  void close();
  /// Closes a connection that was never established, so that it can be opened again.
  void reset();
  /// Closes it, and keeps it out of the domain's busy connections for good.
  void retire();

  bool is_outgoing() const { return awaited_key_.has_value(); }
  /// Whether the connection is established, and the other end has shown its key.
  bool is_authenticated() const { return is_authenticated_; }
  /// Why the connection has failed. It is empty until then.
  const std::string& failure() const { return failure_; }

  std::span<std::byte> outgoing_batch(std::size_t index) const { return batch(index); }
  std::span<std::byte> incoming_batch(std::size_t index) const { return batch(most_batches + index); }

  /// These do nothing if the provider has no room now, or the connection has failed.
  bool try_send(WorkRequest& work, std::span<const std::byte> message);
  bool try_receive(WorkRequest& work, std::span<std::byte> room);

  /// Puts it among the domain's busy connections.
  void note_work();
  void note_connected(std::span<const std::byte> data);
  void note_completion(WorkRequest& work, Bytes size);
  void note_failure(std::int64_t error);
  void note_failure(std::string reason);

 private:
  static constexpr Bytes memory_size = 2 * most_batches * batch_size;

  void open(fi_info& info);
  std::span<std::byte> batch(std::size_t index) const {
    return {memory_.get() + index * batch_size, batch_size};
  }
  void* registration() const { return region_ ? fi_mr_desc(region_.get()) : nullptr; }
  bool note_posting(WorkRequest& work, std::int64_t result);

  struct Unmap {
    void operator()(std::byte* memory) const;
  };

  Domain& domain_;
  Address peer_;
  /// Only the pages that are used take memory, unless they are registered.
  std::unique_ptr<std::byte, Unmap> memory_;
  Owned<fid_mr> region_;
  Owned<fid_ep> endpoint_;
  std::optional<ConnectionKey> awaited_key_;
  bool is_authenticated_ = false;
  bool is_retired_ = false;
  std::string failure_;
};

}  // namespace ductile::transport::fabric
