#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "messaging/endpoint.hpp"
#include "mpi/object/process_wide.hpp"

namespace ductile::mpi {

/// The space that the program has attached for buffered sends, to the process, a session or a communicator.
/// Any thread may use it.
///
/// Only the size of the program's buffer is used: it bounds the copies, which are on the heap. So the space
/// never fragments, and whatever fits by the standard's model fits here.
class SendBuffer {
 public:
  struct Space {
    void* address = nullptr;
    /// None for MPI_BUFFER_AUTOMATIC.
    std::optional<Bytes> size;
  };

  /// A message that has been copied and is being sent.
  class Parcel;
  using Parcels = std::vector<std::shared_ptr<Parcel>>;

  bool is_attached() const;
  void attach(const Space& space);
  /// Waits for all messages, and gives back what was attached.
  std::optional<Space> detach();

  void send(messaging::Endpoint& endpoint, Address destination, const messaging::Envelope& envelope,
            const datatype::Buffer& buffer);

  /// The messages that are in the buffer now.
  Parcels parcels() const;
  static bool are_sent(const Parcels& parcels);
  /// The endpoints that are sending these messages.
  static std::vector<messaging::Endpoint*> senders_of(const Parcels& parcels);
  /// Waits for the messages that are in the buffer now.
  void flush() const;

  /// Takes over the other's messages, so that it can go without waiting for them.
  void adopt_messages(SendBuffer& other);

  /// Call it only when the messages' endpoints have failed, or another buffer holds the messages.
  void drop_messages();

 private:
  void make_room(Bytes size);
  void forget_sent();

  mutable std::mutex mutex_;
  std::optional<Space> space_;
  Parcels parcels_;
  Bytes used_ = 0;
  std::size_t parcels_at_next_sweep_ = 0;
};

/// The buffer of MPI_Buffer_attach.
inline ProcessWide<SendBuffer> the_send_buffer;
/// Takes the messages that are still in the buffer of a communicator that is freed.
inline ProcessWide<SendBuffer> the_leftover_sends;

}  // namespace ductile::mpi
