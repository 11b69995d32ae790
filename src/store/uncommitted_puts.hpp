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
  std::optional<control::Piece> place_of(std::uint64_t offset, Bytes size) const;
  /// The piece overrides whatever it overlaps.
  void add(const control::Piece& piece);
  /// The pieces, in the order of their offsets.
  std::vector<control::Piece> pieces() const;

 private:
  /// Keyed by the offsets at which they end. They do not overlap.
  std::map<std::uint64_t, control::Piece> pieces_;
};

}  // namespace ductile::store
