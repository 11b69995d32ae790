#include "mpi/group/operations.hpp"

#include "mpi/binding/addresses.hpp"
#include "mpi/group/group.hpp"
#include "mpi/member/local_member.hpp"

namespace ductile::mpi {
namespace {

using messaging::Roster;

/// Distinct ranks of a group, in the order in which the program has named them.
class RankSelection {
 public:
  RankSelection(const Group& group, std::span<const int> ranks) : is_named_(group.size()) {
    for (Count index = 0; index < std::ssize(ranks); ++index) {
      require_rank(ranks[index], group.size(), "ranks", index);
      add(ranks[index], "ranks", index);
    }
  }

  RankSelection(const Group& group, int n, const int (*ranges)[3]) : is_named_(group.size()) {
    for (int index = 0; index < n; ++index) {
      const int* range = require_non_null(ranges, "ranges")[index];
      add_range(range[0], range[1], range[2], index);
    }
  }

  const std::vector<Rank>& named() const { return named_; }

  std::vector<Rank> others() const {
    std::vector<Rank> ranks;
    for (Rank rank = 0; rank < std::ssize(is_named_); ++rank) {
      if (!is_named_[rank]) {
        ranks.push_back(rank);
      }
    }
    return ranks;
  }

 private:
  void add(Rank rank, const char* argument, Count index) {
    if (is_named_[rank]) {
      fail(ErrorClass::rank, "{}[{}] names rank {} a second time", argument, index, rank);
    }
    is_named_[rank] = true;
    named_.push_back(rank);
  }

  void add_range(Count first, Count last, Count stride, int index) {
    if (stride == 0 || (stride > 0 ? last < first : last > first)) {
      fail(ErrorClass::arg, "ranges[{}] has the stride {}, which does not lead from {} to {}", index, stride,
           first, last);
    }
    for (Count step = 0; step <= (last - first) / stride; ++step) {
      const Count rank = first + step * stride;
      require_rank(rank, static_cast<Rank>(is_named_.size()), "a rank in ranges", index);
      add(static_cast<Rank>(rank), "ranges", index);
    }
  }

  std::vector<bool> is_named_;
  std::vector<Rank> named_;
};

HandleOf<Group> publish_subgroup(const Group& group, std::span<const Rank> ranks) {
  return publish_group(select_members(*group.roster(), ranks), group.provenance());
}

/// The members of `group` that `other` has too, or else those that it lacks.
Members filter(const Group& group, const Group& other, bool is_inside) {
  std::vector<Address> addresses = group.roster()->addresses();
  std::erase_if(addresses,
                [&](Address address) { return other.roster()->rank_of(address).has_value() != is_inside; });
  return make_ref<Roster>(addresses);
}

const Provenance& provenance_of_result(const Group& group1, const Group& group2) {
  require_same_session(group1.provenance(), "group1", group2.provenance(), "group2", ErrorClass::group);
  return group1.size() > 0 ? group1.provenance() : group2.provenance();
}

}  // namespace

void group_size(const Group& group, int& size) {
  size = group.size();
}

void group_rank(const Group& group, int& rank) {
  const LocalMember* local_member = group.provenance().local_member;
  rank = local_member != nullptr
             ? group.roster()->rank_of(local_member->address()).value_or(constant::undefined)
             : constant::undefined;
}

void group_translate_ranks(const Group& group1, int /*n*/, std::span<const int> ranks1, const Group& group2,
                           std::span<int> ranks2) {
  require_ranks_or_null(ranks1, group1.size(), "ranks1");
  for (std::size_t index = 0; index < ranks1.size(); ++index) {
    const Rank rank = ranks1[index];
    ranks2[index] = rank == constant::proc_null
                        ? rank
                        : group2.roster()->rank_of((*group1.roster())[rank]).value_or(constant::undefined);
  }
}

void group_compare(const Group& group1, const Group& group2, int& result) {
  result = compare_members(*group1.roster(), *group2.roster());
  if (are_aliased(group1.provenance(), group2.provenance())) {
    result = result == constant::ident ? constant::aliased : constant::unequal;
  }
}

void group_union(const Group& group1, const Group& group2, HandleOf<Group>& newgroup) {
  newgroup = publish_group(concatenate(*group1.roster(), *filter(group2, group1, false)),
                           provenance_of_result(group1, group2));
}

void group_intersection(const Group& group1, const Group& group2, HandleOf<Group>& newgroup) {
  newgroup = publish_group(filter(group1, group2, true), provenance_of_result(group1, group2));
}

void group_difference(const Group& group1, const Group& group2, HandleOf<Group>& newgroup) {
  newgroup = publish_group(filter(group1, group2, false), provenance_of_result(group1, group2));
}

void group_incl(const Group& group, int /*n*/, std::span<const int> ranks, HandleOf<Group>& newgroup) {
  newgroup = publish_subgroup(group, RankSelection(group, ranks).named());
}

void group_excl(const Group& group, int /*n*/, std::span<const int> ranks, HandleOf<Group>& newgroup) {
  newgroup = publish_subgroup(group, RankSelection(group, ranks).others());
}

void group_range_incl(const Group& group, int n, const int (*ranges)[3], HandleOf<Group>& newgroup) {
  newgroup = publish_subgroup(group, RankSelection(group, n, ranges).named());
}

void group_range_excl(const Group& group, int n, const int (*ranges)[3], HandleOf<Group>& newgroup) {
  newgroup = publish_subgroup(group, RankSelection(group, n, ranges).others());
}

void group_free(HandleOf<Group>& group) {
  retire(group, "group");
}

}  // namespace ductile::mpi
