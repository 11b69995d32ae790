#pragma once

#include <array>
#include <deque>
#include <optional>
#include <span>

#include "base/intrusive_list.hpp"
#include "messaging/frames.hpp"
#include "messaging/method_chooser.hpp"
#include "messaging/operation.hpp"
#include "transport/shm/copy_claims.hpp"

namespace ductile::messaging {

/// Gets the data of one peer's rendezvous into the receives that have matched them, in the order of matching.
/// Streamed transfers overlap with each other. A direct copy has the pair to itself, so each method's time is
/// its own. While any transfer is under way, this is in its endpoint's list.
class RendezvousReceiver : public ListLink<RendezvousReceiver> {
 public:
  RendezvousReceiver(Endpoint& endpoint, Peer& peer) : endpoint_(endpoint), peer_(peer) {}

  void add(Receive& receive, const ProtocolFields& request);

  /// Where the next `size` bytes of rendezvous_data belong, or null if they cannot go there as they are.
  std::byte* place_for(Bytes size) const;
  /// Returns false if no data was asked for.
  bool try_take_data(std::span<const std::byte> payload);

  /// Takes the direct copy one piece further, and says whether it could.
  bool advance_copy() { return copy_ && try_advance_copy(); }
  bool has_copy_work() const { return copy_ && !copy_->claims.awaits_sender(); }
  /// Whether the transfers stand still unless the sender makes progress.
  bool depends_on_sender() const { return !copy_; }
  ProcessId sender() const;

  /// Has all present transfers streamed, also one that is being copied. Nothing then points into the arena.
  void stream_the_rest();
  /// No byte lands in a buffer after either of these. `on_peer_failed` also completes the receives.
  void on_peer_failed();
  void reset();

 private:
  struct Transfer {
    /// Runs `copy`, whose time stands for that many copies of `size` bytes.
    template <class Work>
    void count_work(Bytes size, int copies, Work copy) {
      const os::Nanoseconds start = counts_work ? os::now() : 0;
      copy();
      if (counts_work) {
        work += copies * (os::now() - start);
        worked_on += size;
      }
    }

    Receive* receive = nullptr;
    std::uint64_t rendezvous_id = 0;
    transport::shm::RemoteBuffer source;
    /// Nothing until the transfer is the next to begin.
    std::optional<TransferMethod> method;
    /// The chooser that has picked the method and is to be told the cost, or null.
    MethodChooser* chooser = nullptr;
    /// Where ranks take turns on a processor, a transfer's duration says only whose turn it was. Its cost is
    /// then the time spent copying.
    bool counts_work = false;
    os::Nanoseconds work = 0;
    Bytes worked_on = 0;
  };

  /// The attached state of the first transfer, while that is a direct copy.
  struct Copy {
    transport::shm::CopyClaims& claims;
    transport::shm::PeerMemory& memory;
  };

  void begin_transfers();
  void choose_method(Transfer& transfer);
  void begin_copy(const Transfer& transfer);
  bool try_advance_copy();
  void store(Receive& receive, std::span<const std::byte> payload) const;
  /// Revokes the sender's token, and waits for its piece. It returns whether the copy was complete.
  bool close_copy();
  /// Closes the copy, if there is one. Unless it was complete, its transfer has then not begun.
  void end_copy();
  Transfer finish_first();

  Endpoint& endpoint_;
  Peer& peer_;
  std::deque<Transfer> transfers_;
  /// How many of them have begun.
  std::size_t begun_ = 0;
  std::optional<Copy> copy_;
  os::Nanoseconds first_began_ = 0;
  Choosers choosers_;
};

}  // namespace ductile::messaging
