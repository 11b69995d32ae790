#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/ids.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/budget.hpp"
#include "transport/shm/ring.hpp"

namespace ductile::transport::shm {

/// Says which bytes a chunk holds, of a payload that goes to several readers. An id of zero is no label.
struct ChunkLabel {
  bool operator==(const ChunkLabel&) const = default;

  std::uint64_t payload_id = 0;
  Bytes offset = 0;
};

/// The pages through which one endpoint sends to all its peers what does not fit their rings. A frame's
/// *chunk* is a run of them.
///
/// They are used in turn. By the time that one comes round again it has left both sides' private caches, and
/// writing it does not have to take it back from the reader. More of them would only fill the shared cache.
/// On a host with many ranks a pool starts smaller, and grows if readers that are computing hold all of it.
///
/// The ring orders a chunk's bytes: its stamp publishes them, and its `consumed` gives the pages back.
class Pool {
 public:
  /// Each chunk costs a few transfers of a line between the cores, and the reader waits for the whole first
  /// one. So only a long message gets chunks of more than the usual size.
  static constexpr Bytes usual_chunk = 16 * kibibyte;
  static constexpr Bytes largest_chunk = 32 * kibibyte;

  struct Search {
    /// It may be smaller than was wanted, and is empty if no page is free.
    std::span<std::byte> chunk;
    Offset offset{};
    /// Where none is free: whether one is going to be. The ring's own reader is waited for. Other readers may
    /// be computing for hours, so they are waited for only a moment.
    bool is_worth_waiting = false;
  };

  Pool(Arena& arena, const Budget& budget) : arena_(arena), budget_(budget) {}

  /// Allocates the pages and maps them all, so that no message meets a page fault. `find` does so if need be.
  void prepare();
  bool is_prepared() const { return memory_ != nullptr; }
  /// Both are zero until the pool is prepared.
  Offset offset() const { return offset_; }
  Bytes size() const { return pages_.size() * os::smallest_page; }

  /// The next chunk for a frame on `ring`.
  Search find(const RingWriter& ring, Bytes wanted);
  /// Whether `find` has said to wait for other readers, and has neither found a page nor given up since.
  bool is_waiting() const { return is_waiting_; }
  /// When a search last found that every page is lent.
  os::Nanoseconds full_since() const { return full_since_; }
  /// While it is waiting: see RingWriter::request_wake.
  std::optional<os::Nanoseconds> request_wake();
  /// The frame that was last published on `ring` refers to a chunk from `find`.
  void lend(std::span<const std::byte> chunk, RingWriter& ring);

  /// These three let one chunk serve many readers, for as long as it is among the latest.
  void label(std::span<const std::byte> chunk, const ChunkLabel& label);
  Search find_labelled(const ChunkLabel& label) const;
  void lend_again(std::span<const std::byte> chunk, RingWriter& ring);

  /// Frees every page that was lent for this ring.
  void reclaim(const RingWriter& ring);

 private:
  /// A page is free once the reader of this ring has passed `until`.
  struct Loan {
    bool is_over() const { return ring == nullptr || ring->has_consumed(until); }

    RingWriter* ring = nullptr;
    RingPosition until = 0;
  };

  struct Page {
    /// Whether every loan is over. It forgets those of `further_loans` that are.
    bool is_free();
    bool is_lent_to(const RingWriter& ring) const;

    Loan loan;
    std::vector<Loan> further_loans;
    ChunkLabel label;
    /// The size of the labelled chunk that begins here, if one does.
    Bytes chunk_size = 0;
  };

  std::span<Page> pages_of(std::span<const std::byte> chunk);
  Search find_free(const RingWriter& ring, Bytes wanted);
  void note_holders();
  bool try_grow();
  Search chunk_at(std::size_t page, Bytes size) const;

  Arena& arena_;
  const Budget& budget_;
  Offset offset_{};
  std::byte* memory_ = nullptr;
  std::vector<Page> pages_;
  Bytes full_size_ = 0;
  /// Empty unless a search has found every page lent. It then has each reader's earliest loan, and until one
  /// of those is over there is no need to search again.
  std::vector<Loan> holders_;
  os::Nanoseconds full_since_ = 0;
  bool is_waiting_ = false;
  std::size_t next_ = 0;
};

}  // namespace ductile::transport::shm
