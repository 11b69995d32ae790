#include "mpi/comm/split.hpp"

#include <algorithm>

#include "mpi/comm/gathered_values.hpp"

namespace ductile::mpi {
namespace {

struct Choice {
  std::int64_t color;
  std::int64_t key;
};

/// Every rank sees every choice, so all fail together.
void require_valid_colors(std::span<const Choice> choices, const char* whose) {
  for (std::size_t rank = 0; rank < choices.size(); ++rank) {
    if (choices[rank].color < 0 && choices[rank].color != constant::undefined) {
      fail(ErrorClass::arg, "color is {} at {} {}, and must be MPI_UNDEFINED or not negative",
           choices[rank].color, whose, rank);
    }
  }
}

Members members_of_color(const messaging::Roster& roster, std::span<const Choice> choices,
                         std::int64_t color) {
  std::vector<Rank> ranks;
  for (Rank rank = 0; rank < roster.size(); ++rank) {
    if (choices[rank].color == color) {
      ranks.push_back(rank);
    }
  }
  std::stable_sort(ranks.begin(), ranks.end(),
                   [&](Rank left, Rank right) { return choices[left].key < choices[right].key; });
  return select_members(roster, ranks);
}

}  // namespace

Ref<Comm> split(Comm& comm, std::int64_t color, int key) {
  const ContextId context = derive_context(comm.next_child_context(), color);
  const GatheredValues choices(comm, Choice{color, key});
  require_valid_colors(choices.local, "rank");
  require_valid_colors(choices.remote, "remote rank");
  if (color == constant::undefined) {
    return nullptr;
  }
  const Members remote = comm.is_inter() ? members_of_color(comm.peers(), choices.remote, color) : nullptr;
  if (remote && remote->size() == 0) {
    return nullptr;
  }
  return comm.make_child(context, members_of_color(*comm.team().local, choices.local, color), remote);
}

void comm_split(Comm& comm, int color, int key, HandleOf<Comm>& newcomm) {
  newcomm = publish(split(comm, color, key));
}

}  // namespace ductile::mpi
