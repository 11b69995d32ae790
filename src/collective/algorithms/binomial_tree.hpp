#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "collective/schedule/blocks.hpp"

namespace ductile::collective {

/// One rank's place in a binomial tree. The subtrees are the aligned runs of 1, 2, 4... ranks, whatever the
/// root: the root heads each run that it is in, and the first rank heads any other. So a subtree's blocks are
/// adjacent, and a reduction has the same shape, in rank order, for every root.
class BinomialTree {
 public:
  struct Child {
    Rank rank;
    Rank subtree_size;

    Range subtree() const { return {rank, subtree_size}; }
  };

  BinomialTree(Rank rank, Rank size, Rank root) : subtree_{rank, 1} {
    for (Count width = 1; width < size && !parent_; width *= 2) {
      const Count mine = rank & ~(width - 1);
      const Count other = mine ^ width;
      if (other >= size) {
        continue;
      }
      const bool other_has_root = (root & ~(width - 1)) == other;
      if (other_has_root || (other < mine && rank != root)) {
        parent_ = other_has_root ? root : static_cast<Rank>(other);
      } else {
        const auto other_size = static_cast<Rank>(std::min(width, size - other));
        children_[child_count_++] = {static_cast<Rank>(other), other_size};
        subtree_ = {std::min(mine, other), subtree_.size + other_size};
      }
    }
  }

  /// Nothing at the root.
  std::optional<Rank> parent() const { return parent_; }
  /// The nearest comes first.
  std::span<const Child> children() const { return {children_.data(), child_count_}; }
  /// This rank and all below it.
  Range subtree() const { return subtree_; }

 private:
  std::optional<Rank> parent_;
  Range subtree_;
  std::size_t child_count_ = 0;
  std::array<Child, 31> children_;
};

}  // namespace ductile::collective
