#include "store/uncommitted_puts.hpp"

namespace ductile::store {

using control::Piece;

std::optional<Piece> UncommittedPuts::place_of(std::uint64_t offset, Bytes size) const {
  const auto holder = pieces_.lower_bound(offset + size);
  if (holder == pieces_.end() || holder->second.offset > offset) {
    return std::nullopt;
  }
  return holder->second.between(offset, offset + size);
}

void UncommittedPuts::add(const Piece& piece) {
  for (auto old = pieces_.upper_bound(piece.offset);
       old != pieces_.end() && old->second.offset < piece.end();) {
    const Piece overlapped = old->second;
    old = pieces_.erase(old);
    if (overlapped.offset < piece.offset) {
      pieces_[piece.offset] = overlapped.between(overlapped.offset, piece.offset);
    }
    if (overlapped.end() > piece.end()) {
      pieces_[overlapped.end()] = overlapped.between(piece.end(), overlapped.end());
    }
  }
  Piece whole = piece;
  // Rows that are put one after another make one piece.
  if (const auto before = pieces_.find(piece.offset);
      before != pieces_.end() && before->second.lease == piece.lease &&
      before->second.position + before->second.size == piece.position) {
    whole = pieces_.extract(before).mapped();
    whole.size += piece.size;
  }
  pieces_[whole.end()] = whole;
}

std::vector<Piece> UncommittedPuts::pieces() const {
  std::vector<Piece> all;
  all.reserve(pieces_.size());
  for (const auto& [end, piece] : pieces_) {
    all.push_back(piece);
  }
  return all;
}

}  // namespace ductile::store
