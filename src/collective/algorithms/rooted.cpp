// The algorithms that move data from or to one rank.

#include <algorithm>

#include "collective/algorithms/algorithms.hpp"
#include "collective/algorithms/binomial_tree.hpp"

namespace ductile::collective {
namespace {

/// Calls `visit` for every other rank, and ends a round after each batch.
template <class Visit>
void for_each_other_rank(const Planner& plan, Visit visit) {
  for (Rank distance = 1; distance < plan.size(); ++distance) {
    visit(plan.after(distance));
    if (distance % peers_per_round == 0) {
      plan.wait();
    }
  }
}

/// Passes each subtree's bytes down the tree. The farthest child has the most to do, so it is served first.
template <class BytesOf>
void send_down(const Planner& plan, const BinomialTree& tree, BytesOf bytes_of_subtree) {
  if (tree.parent()) {
    plan.receive(*tree.parent(), bytes_of_subtree(tree.subtree()));
    plan.wait();
  }
  const auto children = tree.children();
  std::for_each(children.rbegin(), children.rend(), [&](const BinomialTree::Child& child) {
    plan.send(child.rank, bytes_of_subtree(child.subtree()));
  });
}

/// The packed blocks of a subtree, at the inner rank that heads it.
class Relay {
 public:
  Relay(const Planner& plan, Range subtree, Bytes block_size)
      : first_(subtree.first), block_size_(block_size), packed_(plan.scratch(subtree.size * block_size)) {}

  Buffer operator()(Range ranks) const {
    return bytes_of(packed_, (ranks.first - first_) * block_size_, ranks.size * block_size_);
  }

 private:
  Count first_;
  Bytes block_size_;
  Buffer packed_;
};

}  // namespace

void broadcast_linear(const Planner& plan, const Buffer& buffer, Rank root) {
  if (plan.rank() == root) {
    for_each_other_rank(plan, [&](Rank other) { plan.send(other, buffer); });
  } else {
    plan.receive(root, buffer);
  }
}

void broadcast_binomial(const Planner& plan, const Buffer& buffer, Rank root) {
  send_down(plan, BinomialTree(plan.rank(), plan.size(), root), [&](Range /*subtree*/) { return buffer; });
}

void broadcast_scatter_allgather(const Planner& plan, const Buffer& buffer, Rank root) {
  // Pieces are cut by bytes, which is all that ranks with different datatypes agree on.
  const Buffer packed = buffer.is_contiguous() ? buffer : plan.scratch(buffer.size());
  const auto pieces = [&](Range ranks) {
    const Range all{0, static_cast<Count>(packed.size())};
    const Count first = all.share(ranks.first, plan.size()).first;
    return bytes_of(packed, first, all.share(ranks.end(), plan.size()).first - first);
  };
  if (plan.rank() == root) {
    plan.copy(buffer, packed);
  }
  send_down(plan, BinomialTree(plan.rank(), plan.size(), root), pieces);
  plan.wait();
  // The root has everything, so the ring is broken just before it.
  for (Rank turn = 0; turn + 1 < plan.size(); ++turn) {
    if (plan.after(1) != root) {
      plan.send(plan.after(1), pieces({plan.before(turn), 1}));
    }
    if (plan.rank() != root) {
      plan.receive(plan.before(1), pieces({plan.before(turn + 1), 1}));
    }
    plan.wait();
  }
  if (plan.rank() != root) {
    plan.copy(packed, buffer);
  }
}

void gather_linear(const Planner& plan, const Buffer& mine, const RankBlocks& all, Rank root) {
  if (plan.rank() == root) {
    for_each_other_rank(plan, [&](Rank other) { plan.receive(other, all[other]); });
    plan.copy(mine, all[root]);
  } else {
    plan.send(root, mine);
  }
}

void gather_binomial(const Planner& plan, const Buffer& mine, const RankBlocks& all, Rank root) {
  const BinomialTree tree(plan.rank(), plan.size(), root);
  if (!tree.parent()) {
    for (const auto& child : tree.children()) {
      plan.receive(child.rank, all.joined(child.subtree()));
    }
    plan.copy(mine, all[root]);
  } else if (tree.children().empty()) {
    plan.send(*tree.parent(), mine);
  } else {
    const Relay relay(plan, tree.subtree(), mine.size());
    for (const auto& child : tree.children()) {
      plan.receive(child.rank, relay(child.subtree()));
    }
    plan.copy(mine, relay({plan.rank(), 1}));
    plan.wait();
    plan.send(*tree.parent(), relay(tree.subtree()));
  }
}

void scatter_linear(const Planner& plan, const RankBlocks& all, const Buffer& mine, Rank root) {
  if (plan.rank() == root) {
    for_each_other_rank(plan, [&](Rank other) { plan.send(other, all[other]); });
    plan.copy(all[root], mine);
  } else {
    plan.receive(root, mine);
  }
}

void scatter_binomial(const Planner& plan, const RankBlocks& all, const Buffer& mine, Rank root) {
  const BinomialTree tree(plan.rank(), plan.size(), root);
  if (!tree.parent()) {
    send_down(plan, tree, [&](Range subtree) { return all.joined(subtree); });
    plan.copy(all[root], mine);
  } else if (tree.children().empty()) {
    plan.receive(*tree.parent(), mine);
  } else {
    const Relay relay(plan, tree.subtree(), mine.size());
    send_down(plan, tree, relay);
    plan.copy(relay({plan.rank(), 1}), mine);
  }
}

}  // namespace ductile::collective
