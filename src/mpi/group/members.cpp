#include "mpi/group/members.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "mpi/binding/abi_profile.hpp"

namespace ductile::mpi {
namespace {

using messaging::Roster;

std::optional<Rank> find_first(const Roster& roster, const Roster& other, bool is_inside) {
  for (Rank rank = 0; rank < roster.size(); ++rank) {
    if (other.rank_of(roster[rank]).has_value() == is_inside) {
      return rank;
    }
  }
  return std::nullopt;
}

[[noreturn]] void fail_rank(Count rank, Rank size, std::string_view argument, std::optional<Count> index) {
  const std::string name = index ? fmt::format("{}[{}]", argument, *index) : std::string(argument);
  if (size == 0) {
    fail(ErrorClass::rank, "{} is {}, and the group is empty", name, rank);
  }
  fail(ErrorClass::rank, "{} is {}, and the ranks are 0 to {}", name, rank, size - 1);
}

}  // namespace

Members select_members(const Roster& roster, std::span<const Rank> ranks) {
  std::vector<Address> addresses;
  addresses.reserve(ranks.size());
  for (const Rank rank : ranks) {
    addresses.push_back(roster[rank]);
  }
  return make_ref<Roster>(addresses);
}

Members concatenate(const Roster& first, const Roster& second) {
  std::vector<Address> addresses = first.addresses();
  std::ranges::copy(second.addresses(), std::back_inserter(addresses));
  return make_ref<Roster>(addresses);
}

int compare_members(const Roster& left, const Roster& right) {
  if (left == right) {
    return constant::ident;
  }
  return left.size() == right.size() && !first_outside(left, right) ? constant::similar : constant::unequal;
}

std::optional<Rank> first_inside(const Roster& roster, const Roster& other) {
  return find_first(roster, other, true);
}

std::optional<Rank> first_outside(const Roster& roster, const Roster& other) {
  return roster == other ? std::nullopt : find_first(roster, other, false);
}

void require_rank(Count rank, Rank size, std::string_view argument, std::optional<Count> index) {
  if (rank < 0 || rank >= size) {
    fail_rank(rank, size, argument, index);
  }
}

void require_ranks_or_null(std::span<const Rank> ranks, Rank size, std::string_view argument) {
  for (Count index = 0; index < std::ssize(ranks); ++index) {
    const Rank rank = ranks[index];
    if (rank != constant::proc_null && (rank < 0 || rank >= size)) {
      fail_rank(the_abi->rank_to_abi(rank), size, argument, index);
    }
  }
}

}  // namespace ductile::mpi
