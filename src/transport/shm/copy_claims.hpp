#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace ductile::transport::shm {

/// Divides the pieces of one direct copy between its two sides. It lies in the ring from sender to receiver.
///
/// The receiver opens it, and reads pieces from the front. The sender writes pieces from the back. Either
/// does them all if the other is away. A side claims one piece at a time, and the one that finishes last
/// learns that the copy is complete. Each step changes one word, so either side may die at any point.
///
/// A claim is the sender's token to write into the receiver, who takes it back with `close`. A ticket tells
/// a copy from the others of its pair, and tickets count up from 1.
///
/// Each step on the word both releases and acquires, so whoever learns that a piece is finished may use its
/// bytes on either side. Withdrawing is a sequence lock, with a fence on each side.
class CopyClaims {
 public:
  using Piece = std::uint16_t;

  // For the receiver.

  /// No piece of the previous copy may be in flight.
  void open(std::uint64_t ticket, Piece pieces);
  std::optional<Piece> claim_front();
  /// Returns whether that has completed the copy.
  bool finish_front();
  bool is_complete() const;
  /// Whether there is nothing to do but wait for the sender's piece.
  bool awaits_sender() const;
  /// No piece is claimed after this, and the copy does not become complete. It returns whether it was.
  bool close();
  bool is_sender_writing() const;
  /// Ask after reading a piece: whether the sender's buffer still held the message then.
  bool is_source_valid(std::uint64_t ticket) const;

  // For the sender.

  std::optional<Piece> claim_back(std::uint64_t ticket);
  /// Returns whether that has completed the copy. A piece that was not written is left to the receiver.
  bool finish_back(bool was_written);
  /// The buffers of the copies up to this one are no longer the receiver's to read.
  void withdraw_sources(std::uint64_t last_ticket);

 private:
  struct State;

  /// Applies `edit` atomically unless that returns false. The result is the new state.
  template <class Edit>
  std::optional<State> change(Edit edit);
  State state() const;

  std::atomic<std::uint64_t> state_;
  std::atomic<std::uint64_t> last_withdrawn_;
};

}  // namespace ductile::transport::shm
