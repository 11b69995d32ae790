// The algorithms for ranks that share memory. They send one buffer to several ranks in a row, which writes it
// once, in pieces that are small enough to be sent eagerly.

#include "base/checked.hpp"
#include "collective/algorithms/algorithms.hpp"
#include "messaging/frames.hpp"

namespace ductile::collective {
namespace {

/// A tree over consecutive ranks, which follows the hardware if they are bound in order. Counted from the
/// root, a rank's parent has its lowest digit that is not zero cleared.
TreeLinks links_by_rank(const Planner& plan, Rank root) {
  const Rank place = plan.before(root);
  Count subtree = 1;
  while (subtree < plan.size() && place % (subtree * widest_group) == 0) {
    subtree *= widest_group;
  }
  TreeLinks links;
  if (place != 0) {
    links.parent = plan.before(static_cast<Rank>(place % (subtree * widest_group)));
  }
  for (Count step = subtree / widest_group; step > 0; step /= widest_group) {
    const Count end = std::min<Count>(step * widest_group, plan.size() - place);
    for (Count distance = step; distance < end; distance += step) {
      links.children.push_back(plan.after(static_cast<Rank>(distance)));
    }
  }
  return links;
}

/// Passes `count` pieces down the tree. Each goes on while the next arrives.
template <class PieceAt>
void pipeline(const Planner& plan, const TreeLinks& links, Count count, PieceAt piece_at) {
  // A piece that came before its receive would be copied aside, so a long message waits until its children
  // are ready.
  if (count > 1) {
    if (links.parent) {
      plan.send(*links.parent, {});
    }
    for (const Rank child : links.children) {
      plan.receive(child, {});
    }
    if (!links.parent) {
      plan.wait();
    }
  }
  for (Count index = 0; index <= count; ++index) {
    if (links.parent && index < count) {
      plan.receive(*links.parent, piece_at(index));
    }
    for (const Rank child : index > 0 ? std::span(links.children) : std::span<const Rank>()) {
      plan.send(child, piece_at(index - 1));
    }
    const bool is_leaf_midway = links.children.empty() && index + 1 < count;
    if (index < count && (links.parent || index > 0) && !is_leaf_midway) {
      plan.wait();
    }
  }
}

void publish(const Planner& plan, Range group, FunctionRef<Buffer(Rank)> slice_of) {
  const auto after = [&](Count distance) {
    return static_cast<Rank>(group.first + (plan.rank() - group.first + distance) % group.size);
  };
  const Buffer mine = slice_of(plan.rank());
  for (Count first = 1; first < group.size; first += peers_per_round) {
    const Count end = std::min<Count>(first + peers_per_round, group.size);
    for (Count distance = first; distance < end && mine.size() != 0; ++distance) {
      plan.send(after(distance), mine);
    }
    for (Count distance = first; distance < end; ++distance) {
      const Rank source = after(group.size - distance);
      if (const Buffer theirs = slice_of(source); theirs.size() != 0) {
        plan.receive(source, theirs);
      }
    }
    plan.wait();
  }
}

}  // namespace

void broadcast_pipelined(const Planner& plan, const Buffer& buffer, Rank root) {
  // Beyond this many the pieces grow, so that the schedule stays small.
  constexpr Bytes most_pieces = 1024;
  const TreeLinks links =
      plan.hardware() != nullptr ? plan.hardware()->links_for(root) : links_by_rank(plan, root);
  const Bytes size = buffer.size();
  const Bytes piece = std::max(messaging::eager_limit, round_up(size / most_pieces, messaging::eager_limit));
  if (size <= piece) {
    return pipeline(plan, links, 1, [&](Count /*index*/) { return buffer; });
  }
  // Pieces are cut by bytes, which is all that ranks with different datatypes agree on.
  const Buffer packed = buffer.is_contiguous() ? buffer : plan.scratch(size);
  if (!links.parent) {
    plan.copy(buffer, packed);
  }
  pipeline(plan, links, static_cast<Count>(divide_rounding_up(size, piece)), [&](Count index) {
    return bytes_of(packed, index * piece, std::min(piece, size - index * piece));
  });
  if (links.parent) {
    plan.copy(packed, buffer);
  }
}

void barrier_central(const Planner& plan) {
  gather_linear(plan, {}, RankBlocks(nullptr, 0), 0);
  plan.wait();
  broadcast_linear(plan, {}, 0);
}

void publish_slices(const Planner& plan, Range group, const Array& array, FunctionRef<Range(Rank)> slice_of) {
  Count longest = 0;
  for (auto rank = static_cast<Rank>(group.first); rank < group.end(); ++rank) {
    longest = std::max(longest, slice_of(rank).size);
  }
  const auto piece = std::max<Count>(static_cast<Count>(messaging::eager_limit / array.layout->size()), 1);
  for (Count done = 0; done < longest; done += piece) {
    publish(plan, group, [&](Rank rank) {
      const Range slice = slice_of(rank);
      return array[{slice.first + std::min(done, slice.size), std::clamp<Count>(slice.size - done, 0, piece)}]
          .buffer();
    });
  }
}

void allgather_published(const Planner& plan, const Buffer& mine, const RankBlocks& all) {
  plan.copy(mine, all[plan.rank()]);
  publish(plan, {0, plan.size()}, [&](Rank rank) { return all[rank]; });
}

}  // namespace ductile::collective
