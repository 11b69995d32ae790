#pragma once

#include <map>
#include <optional>
#include <vector>

#include "control/protocol/questions.hpp"

namespace ductile::store {

/// What a process has put under one name since its last commit.
class UncommittedPuts {
 public:
  /// Where an earlier put holds all of this range, if one does. It can be overwritten there.
  std::optional<control::Piece> place_of(std::uint64_t offset, Bytes size) const {
    const auto holder = pieces_.lower_bound(offset + size);
    if (holder == pieces_.end() || holder->second.offset > offset) {
      return std::nullopt;
    }
    return holder->second.between(offset, offset + size);
  }

  /// The piece overrides whatever it overlaps.
  void add(const control::Piece& piece) {
    for (auto old = pieces_.upper_bound(piece.offset);
         old != pieces_.end() && old->second.offset < piece.end();) {
      const control::Piece overlapped = old->second;
      old = pieces_.erase(old);
      if (overlapped.offset < piece.offset) {
        pieces_[piece.offset] = overlapped.between(overlapped.offset, piece.offset);
      }
      if (overlapped.end() > piece.end()) {
        pieces_[overlapped.end()] = overlapped.between(piece.end(), overlapped.end());
      }
    }
    control::Piece whole = piece;
    // Rows that are put one after another make one piece.
    if (const auto before = pieces_.find(piece.offset);
        before != pieces_.end() && before->second.lease == piece.lease &&
        before->second.position + before->second.size == piece.position) {
      whole = pieces_.extract(before).mapped();
      whole.size += piece.size;
    }
    pieces_[whole.end()] = whole;
  }

  /// The pieces, in the order of their offsets.
  std::vector<control::Piece> pieces() const {
    std::vector<control::Piece> all;
    all.reserve(pieces_.size());
    for (const auto& [end, piece] : pieces_) {
      all.push_back(piece);
    }
    return all;
  }

 private:
  /// Keyed by the offsets at which they end. They do not overlap.
  std::map<std::uint64_t, control::Piece> pieces_;
};

}  // namespace ductile::store
