#include <sched.h>

#include <climits>

#include "hosts.hpp"
#include "members.hpp"

using namespace conformance;

namespace {

int compare(MPI_Comm left, MPI_Comm right) {
  int result = 0;
  OK(MPI_Comm_compare(left, right, &result));
  return result;
}

std::string name_of(MPI_Comm comm) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  OK(MPI_Comm_get_name(comm, name.data(), &length));
  return {name.data(), static_cast<std::size_t>(length)};
}

Ints all_ranks(const World& world) {
  return ranks_from(0, world.size);
}

Ints of_my_parity(const World& world) {
  return ranks_from(world.rank % 2, world.size, 2);
}

/// The side of a bridge at `boundary` that this rank is on, or the other.
Ints side_of(const World& world, int boundary, bool is_mine) {
  return (world.rank < boundary) == is_mine ? ranks_from(0, boundary) : ranks_from(boundary, world.size);
}

/// Each communicator has the world's ranks. A message on one must not arrive on another.
void check_apart_and_free(const World& world, std::vector<MPI_Comm>& comms) {
  const Ints numbers = ranks_from(0, static_cast<int>(comms.size()));
  std::vector<MPI_Request> sends(comms.size());
  for (const int number : numbers) {
    OK(MPI_Isend(&numbers[number], 1, MPI_INT, world.next(), 0, comms[number], &sends[number]));
  }
  for (const int number : reversed(numbers)) {
    int heard = -1;
    OK(MPI_Recv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[number], MPI_STATUS_IGNORE));
    CHECK_EQ(heard, number);
    OK(MPI_Comm_free(&comms[number]));
  }
  OK(MPI_Waitall(length_of(numbers), sends.data(), MPI_STATUSES_IGNORE));
}

/// Confines the thread to some of its processors while it lives.
class Confinement {
 public:
  Confinement() {
    CHECK_EQ(::sched_getaffinity(0, sizeof before_, &before_), 0);
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
      if (CPU_ISSET(processor, &before_)) {
        processors_.push_back(processor);
      }
    }
  }
  Confinement(const Confinement&) = delete;
  ~Confinement() { ::sched_setaffinity(0, sizeof before_, &before_); }

  int choices() const { return length_of(processors_); }

  int choose(int choice) const {
    cpu_set_t only{};
    CPU_SET(processors_[choice % choices()], &only);
    CHECK_EQ(::sched_setaffinity(0, sizeof only, &only), 0);
    return processors_[choice % choices()];
  }

 private:
  cpu_set_t before_{};
  Ints processors_;
};

Ints ranks_with_the_same(const World& world, int value) {
  Ints values(world.size);
  OK(MPI_Allgather(&value, 1, MPI_INT, values.data(), 1, MPI_INT, world.comm));
  Ints ranks = all_ranks(world);
  std::erase_if(ranks, [&](int rank) { return values[rank] != value; });
  return ranks;
}

/// A value that is equal at exactly those ranks that share a host and pass the same number.
int on_this_host(const World& world, int number) {
  return number * world.size + host_of(world);
}

MPI_Comm split_by_resource(const World& world, int type, const char* resource) {
  MPI_Comm part{};
  OK(MPI_Comm_split_type(world.comm, type, 0, OneHint("mpi_hw_resource_type", resource).handle, &part));
  return part;
}

}  // namespace

CASE(every_constructor_makes_a_context_of_its_own) {
  const OwnedGroup all(world.comm);
  std::vector<MPI_Comm> comms;
  for (int round = 0; round < 20; ++round) {
    MPI_Comm parent = round == 0 ? world.comm : comms.back();
    OK(MPI_Comm_dup(parent, &comms.emplace_back()));
    OK(MPI_Comm_split(world.comm, round, 0, &comms.emplace_back()));
    OK(MPI_Comm_create(world.comm, all.handle, &comms.emplace_back()));
    OK(MPI_Comm_create_group(world.comm, all.handle, 5, &comms.emplace_back()));
    OK(MPI_Comm_create_from_group(all.handle, "again", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                  &comms.emplace_back()));
  }
  check_apart_and_free(world, comms);
}

CASE(hundreds_of_idups_complete_in_any_order) {
  std::vector<MPI_Comm> comms(500);
  std::vector<MPI_Request> requests(comms.size());
  for (std::size_t index = 0; index < comms.size(); ++index) {
    OK(MPI_Comm_idup(world.comm, &comms[index], &requests[index]));
  }
  for (std::size_t index = 0; index < comms.size(); ++index) {
    OK(MPI_Wait(&requests[(index + world.rank * 37) % comms.size()], MPI_STATUS_IGNORE));
  }
  check_apart_and_free(world, comms);
}

CASE_ON_AT_LEAST(2, a_message_waits_for_its_communicator_and_free_waits_for_nobody) {
  MPI_Comm copy{};
  int value = world.rank == 0 ? 42 : 0;
  if (world.rank != 0) {
    OK(MPI_Barrier(world.comm));
  }
  OK(MPI_Comm_dup(world.comm, &copy));
  MPI_Request request = MPI_REQUEST_NULL;
  if (world.rank == 0) {
    OK(MPI_Isend(&value, 1, MPI_INT, 1, 0, copy, &request));
  } else if (world.rank == 1) {
    OK(MPI_Irecv(&value, 1, MPI_INT, 0, 0, copy, &request));
  }
  OK(MPI_Comm_free(&copy));
  if (world.rank == 0) {
    OK(MPI_Barrier(world.comm));
  }
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQ(value, world.rank < 2 ? 42 : 0);
}

CASE(split_orders_by_key_and_then_by_rank) {
  MPI_Comm part{};
  OK(MPI_Comm_split(world.comm, world.rank % 2 * INT_MAX, -world.rank, &part));
  check_and_free(world, part, reversed(of_my_parity(world)));
  OK(MPI_Comm_split(world.comm, 3, world.rank % 2 == 0 ? INT_MAX : INT_MIN, &part));
  check_and_free(world, part, ranks_from(1, world.size, 2) + ranks_from(0, world.size, 2));
  OK(MPI_Comm_split(world.comm, world.rank == 0 ? MPI_UNDEFINED : 0, 0, &part));
  CHECK_EQ(part == MPI_COMM_NULL, world.rank == 0);
  if (part != MPI_COMM_NULL) {
    check_and_free(world, part, ranks_from(1, world.size));
  }
}

CASE(one_bad_color_fails_everywhere) {
  MPI_Comm part{};
  FAILS(MPI_ERR_ARG, "color is -5 at rank 0", MPI_Comm_split(world.comm, world.rank == 0 ? -5 : 0, 0, &part));
  OK(MPI_Comm_dup(world.comm, &part));
  check_and_free(world, part, all_ranks(world));
}

CASE(the_ranks_of_one_host_share_memory) {
  const Ints neighbours = ranks_with_the_same(world, host_of(world));
  const Ints even_neighbours = ranks_with_the_same(world, on_this_host(world, world.rank % 2));
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  OK(MPI_Get_processor_name(name.data(), &length));
  auto first_name = name;
  OK(MPI_Bcast(first_name.data(), first_name.size(), MPI_CHAR, 0, HostWorld(world).comm));
  CHECK(name == first_name);
  MPI_Comm part{};
  const int type = world.rank % 2 == 0 ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED;
  OK(MPI_Comm_split_type(world.comm, type, -world.rank, MPI_INFO_NULL, &part));
  CHECK_EQ(part == MPI_COMM_NULL, type == MPI_UNDEFINED);
  if (part != MPI_COMM_NULL) {
    check_and_free(world, part, reversed(even_neighbours));
  }
  for (const char* resource : {"mpi_shared_memory", "hwloc://Machine", "machine"}) {
    part = split_by_resource(world, MPI_COMM_TYPE_HW_GUIDED, resource);
    check_and_free(world, part, neighbours);
  }
  CHECK(split_by_resource(world, MPI_COMM_TYPE_RESOURCE_GUIDED, "teapot") == MPI_COMM_NULL);
  OK(MPI_Comm_split_type(world.comm, MPI_COMM_TYPE_HW_GUIDED, 0, MPI_INFO_NULL, &part));
  CHECK(part == MPI_COMM_NULL);
  FAILS(MPI_ERR_ARG, "split_type is 77", MPI_Comm_split_type(world.comm, 77, 0, MPI_INFO_NULL, &part));
}

CASE(a_guided_split_follows_the_binding) {
  const Confinement confinement;
  MPI_Comm part = split_by_resource(world, MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU");
  CHECK_EQ(part == MPI_COMM_NULL, confinement.choices() > 1);
  if (part != MPI_COMM_NULL) {
    OK(MPI_Comm_free(&part));
  }
  const Ints mates = ranks_with_the_same(world, on_this_host(world, confinement.choose(world.rank)));
  part = split_by_resource(world, MPI_COMM_TYPE_RESOURCE_GUIDED, "hwloc://PU");
  check_and_free(world, part, mates);
}

CASE(an_unguided_split_gives_a_strict_subset_and_names_its_resource) {
  const Confinement confinement;
  const bool are_together = length_of(ranks_with_the_same(
                                world, on_this_host(world, confinement.choose(world.rank)))) == world.size;
  const OneHint info("unrelated", "key");
  MPI_Comm part{};
  OK(MPI_Comm_split_type(world.comm, MPI_COMM_TYPE_HW_UNGUIDED, 0, info.handle, &part));
  CHECK_EQ(part == MPI_COMM_NULL, are_together);
  if (!are_together) {
    const Ints members = members_of(world, OwnedGroup(part));
    CHECK(length_of(members) < world.size);
    check_and_free(world, part, members);
    part = split_by_resource(world, MPI_COMM_TYPE_HW_GUIDED,
                             value_in(info.handle, "mpi_hw_resource_type").c_str());
    check_and_free(world, part, members);
  }
}

CASE(disjoint_groups_create_at_once) {
  const Ints members = reversed(of_my_parity(world));
  const OwnedGroup group(world, members);
  std::array<MPI_Comm, 3> parts{};
  OK(MPI_Comm_create(world.comm, group.handle, parts.data()));
  OK(MPI_Comm_create_group(world.comm, group.handle, 0, &parts[1]));
  OK(MPI_Comm_create_from_group(group.handle, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &parts[2]));
  for (MPI_Comm& part : parts) {
    check_and_free(world, part, members);
  }
}

CASE(an_outsider_gets_no_communicator) {
  MPI_Comm part{};
  OK(MPI_Comm_create(world.comm, MPI_GROUP_EMPTY, &part));
  CHECK(part == MPI_COMM_NULL);
  OK(MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "none", MPI_INFO_NULL, MPI_ERRORS_RETURN, &part));
  CHECK(part == MPI_COMM_NULL);
  OK(MPI_Comm_create_group(world.comm, OwnedGroup(world, {0}).handle, 0, &part));
  CHECK_EQ(part == MPI_COMM_NULL, world.rank != 0);
  if (world.rank == 0) {
    check_and_free(world, part, {0});
  }
}

CASE(overlapping_groups_with_one_tag_do_not_cross) {
  std::vector<std::pair<MPI_Comm, Ints>> made;
  for (int round = 0; round < 60; ++round) {
    const int absent = round % (world.size + 1);
    Ints members = all_ranks(world);
    std::erase(members, absent);
    members = round % 3 == 0 ? reversed(members) : members;
    if (world.rank != absent) {
      OK(MPI_Comm_create_group(world.comm, OwnedGroup(world, members).handle, 1,
                               &made.emplace_back(MPI_COMM_NULL, members).first));
    }
  }
  for (auto& [comm, members] : made) {
    check_and_free(world, comm, members);
  }
}

CASE_ON_AT_LEAST(2, bad_groups_and_tags_are_refused) {
  const OwnedGroup all(world.comm);
  MPI_Comm alone{};
  MPI_Comm result{};
  OK(MPI_Comm_split(world.comm, world.rank, 0, &alone));
  FAILS(MPI_ERR_GROUP, "no member of comm", MPI_Comm_create(alone, all.handle, &result));
  FAILS(MPI_ERR_GROUP, "no member of comm", MPI_Comm_create_group(alone, all.handle, 0, &result));
  FAILS(MPI_ERR_TAG, "tag is -9", MPI_Comm_create_group(world.comm, all.handle, -9, &result));
  const std::string long_tag(MPI_MAX_STRINGTAG_LEN, 'x');
  FAILS(MPI_ERR_ARG, "stringtag has",
        MPI_Comm_create_from_group(all.handle, long_tag.c_str(), MPI_INFO_NULL, MPI_ERRORS_RETURN, &result));
  OK(MPI_Comm_free(&alone));
}

CASE_ON_AT_LEAST(2, any_two_groups_can_be_bridged_and_merged) {
  for (int boundary = 1; boundary < world.size; ++boundary) {
    MPI_Comm inter = bridge_at(world, boundary);
    std::array<MPI_Comm, 3> made{};
    OK(MPI_Comm_dup(inter, made.data()));
    OK(MPI_Intercomm_merge(inter, world.rank < boundary ? 5 : 0, &made[1]));
    OK(MPI_Intercomm_merge(inter, 1, &made[2]));
    CHECK_EQ(compare(inter, made[0]), MPI_CONGRUENT);
    CHECK_EQ(compare(inter, world.comm), MPI_UNEQUAL);
    CHECK_EQ(members_of(world, OwnedGroup(inter)), side_of(world, boundary, true));
    check_and_free(world, inter, side_of(world, boundary, false));
    check_and_free(world, made[0], side_of(world, boundary, false));
    check_and_free(world, made[1], ranks_from(boundary, world.size) + ranks_from(0, boundary));
    check_and_free(world, made[2], all_ranks(world));
  }
}

CASE_ON_AT_LEAST(2, leaders_leave_the_programs_messages_alone) {
  int heard = -1;
  MPI_Request wildcard{};
  OK(MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world.comm, &wildcard));
  MPI_Comm inter = bridge_at(world, 1);
  OK(MPI_Send(&world.rank, 1, MPI_INT, world.next(), 7, world.comm));
  OK(MPI_Wait(&wildcard, MPI_STATUS_IGNORE));
  CHECK_EQ(heard, world.previous());
  check_and_free(world, inter, side_of(world, 1, false));
}

CASE_ON_AT_LEAST(2, groups_are_bridged_under_one_tag_by_any_leaders) {
  const Ints others = ranks_from(1 - world.rank % 2, world.size, 2);
  const OwnedGroup local(world, of_my_parity(world));
  const OwnedGroup remote(world, others);
  std::array<MPI_Comm, 12> inters{};
  for (int round = 0; round < std::ssize(inters); ++round) {
    const int leader = round % length_of(of_my_parity(world));
    OK(MPI_Intercomm_create_from_groups(
        local.handle, leader, world.rank / 2 == leader ? remote.handle : MPI_GROUP_NULL,
        round % length_of(others), "bridge", MPI_INFO_NULL, MPI_ERRORS_RETURN, &inters[round]));
  }
  for (MPI_Comm& inter : inters) {
    check_and_free(world, inter, others);
  }
  OK(MPI_Intercomm_create_from_groups(local.handle, 0, MPI_GROUP_EMPTY, 0, "bridge", MPI_INFO_NULL,
                                      MPI_ERRORS_RETURN, inters.data()));
  CHECK(inters[0] == MPI_COMM_NULL);
}

CASE_ON_AT_LEAST(4, an_intercommunicator_is_split_and_narrowed) {
  MPI_Comm inter = bridge_at(world, 2);
  MPI_Comm part{};
  OK(MPI_Comm_split(inter, world.rank % 2, -world.rank, &part));
  check_and_free(world, part,
                 world.rank < 2 ? reversed(ranks_from(2 + world.rank, world.size, 2)) : Ints{world.rank % 2});
  OK(MPI_Comm_split(inter, world.rank < 2 ? 0 : 1, 0, &part));
  CHECK(part == MPI_COMM_NULL);
  OK(MPI_Comm_create(inter, OwnedGroup(world, world.rank < 2 ? Ints{1} : Ints{3, 2}).handle, &part));
  CHECK_EQ(part != MPI_COMM_NULL, world.rank >= 1 && world.rank <= 3);
  if (part != MPI_COMM_NULL) {
    check_and_free(world, part, world.rank < 2 ? Ints{3, 2} : Ints{1});
  }
  FAILS(MPI_ERR_GROUP, "", MPI_Comm_create(inter, OwnedGroup(world, {0}).handle, &part));
  FAILS(MPI_ERR_ARG, "high is true at some", MPI_Intercomm_merge(inter, world.rank == 0, &part));
  FAILS(MPI_ERR_COMM, "an intercommunicator", MPI_Comm_create_group(inter, MPI_GROUP_EMPTY, 0, &part));
  check_and_free(world, inter, side_of(world, 2, false));
}

CASE(a_leaders_mistake_reaches_its_whole_group) {
  MPI_Comm inter{};
  FAILS(MPI_ERR_RANK, "local_leader is -7", MPI_Intercomm_create(world.comm, -7, world.comm, 0, 0, &inter));
  FAILS(MPI_ERR_RANK, "remote_leader is 99", MPI_Intercomm_create(world.comm, 0, world.comm, 99, 0, &inter));
  FAILS(MPI_ERR_RANK, "overlap", MPI_Intercomm_create(world.comm, 0, world.comm, 0, 0, &inter));
  FAILS(MPI_ERR_COMM, "peer_comm", MPI_Intercomm_create(world.comm, 0, MPI_COMM_NULL, 0, 0, &inter));
  FAILS(MPI_ERR_TAG, "tag is", MPI_Intercomm_create(world.comm, 0, world.comm, 0, MPI_ANY_TAG, &inter));
  FAILS(MPI_ERR_COMM, "no intercommunicator", MPI_Intercomm_merge(world.comm, 0, &inter));
  MPI_Group group{};
  FAILS(MPI_ERR_COMM, "no intercommunicator", MPI_Comm_remote_group(world.comm, &group));
}

CASE_ON_AT_LEAST(2, communicators_compare_by_context_and_members) {
  CHECK_EQ(compare(world.comm, world.comm), MPI_IDENT);
  const auto compare_split = [&](int color, int key) {
    MPI_Comm part{};
    OK(MPI_Comm_split(world.comm, color, key, &part));
    const int result = compare(world.comm, part);
    OK(MPI_Comm_free(&part));
    return result;
  };
  CHECK_EQ(compare_split(0, 0), MPI_CONGRUENT);
  CHECK_EQ(compare_split(0, -world.rank), MPI_SIMILAR);
  CHECK_EQ(compare_split(world.rank % 2, 0), MPI_UNEQUAL);
}

CASE(a_child_inherits_the_error_handler_and_neither_name_nor_hints) {
  const char* key = "mpi_assert_no_any_tag";
  CHECK_EQ(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
  CHECK_EQ(name_of(MPI_COMM_NULL), "MPI_COMM_NULL");
  OK(MPI_Comm_set_name(world.comm, " solver  "));
  CHECK_EQ(name_of(world.comm), " solver");
  OK(MPI_Comm_set_info(world.comm, OneHint(key, "true").handle));
  OK(MPI_Comm_set_errhandler(world.comm, MPI_ERRORS_ABORT));
  std::array<MPI_Comm, 2> children{};
  OK(MPI_Comm_dup(world.comm, children.data()));
  OK(MPI_Comm_split(world.comm, 0, 0, &children[1]));
  for (MPI_Comm& child : children) {
    MPI_Errhandler handler{};
    OK(MPI_Comm_get_errhandler(child, &handler));
    CHECK(handler == MPI_ERRORS_ABORT);
    CHECK_EQ(name_of(child), "");
    CHECK_EQ(hint_of(child, key), "false");
    OK(MPI_Comm_free(&child));
  }
}

CASE(hints_change_only_where_they_are_understood) {
  const char* key = "mpi_assert_allow_overtaking";
  const char* kinds = "mpi_assert_memory_alloc_kinds";
  MPI_Comm copy{};
  OK(MPI_Comm_dup_with_info(world.comm, OneHint(key, " true ").handle, &copy));
  OK(MPI_Comm_set_info(copy, OneHint(key, "perhaps").handle));
  OK(MPI_Comm_set_info(copy, OneHint("unknown", "true").handle));
  OK(MPI_Comm_set_info(copy, OneHint(kinds, "system,mpi:alloc_mem").handle));
  OK(MPI_Comm_set_info(copy, OneHint(kinds, "system,cuda:device").handle));
  CHECK_EQ(hint_of(copy, key), "true");
  CHECK_EQ(hint_of(copy, "unknown"), "");
  CHECK_EQ(hint_of(copy, kinds), "system,mpi:alloc_mem");
  CHECK_EQ(hint_of(copy, "mpi_memory_alloc_kinds"), "mpi,system");
  OK(MPI_Comm_set_info(copy, OneHint(key, "false").handle));
  CHECK_EQ(hint_of(copy, key), "false");
  OK(MPI_Comm_free(&copy));
}

CASE(disconnect_finishes_freed_requests) {
  MPI_Comm copy{};
  OK(MPI_Comm_dup(world.comm, &copy));
  const Ints outgoing(1 << 19, world.rank);
  Ints incoming(outgoing.size(), -1);
  MPI_Request request{};
  OK(MPI_Irecv(incoming.data(), length_of(incoming), MPI_INT, world.previous(), 0, copy, &request));
  OK(MPI_Request_free(&request));
  OK(MPI_Isend(outgoing.data(), length_of(outgoing), MPI_INT, world.next(), 0, copy, &request));
  OK(MPI_Request_free(&request));
  OK(MPI_Comm_disconnect(&copy));
  CHECK(copy == MPI_COMM_NULL);
  CHECK_EQ(incoming, Ints(outgoing.size(), world.previous()));
}

CASE(only_a_live_communicator_of_the_program_can_be_freed) {
  MPI_Comm comm = MPI_COMM_SELF;
  FAILS(MPI_ERR_COMM, "predefined", MPI_Comm_free(&comm));
  FAILS(MPI_ERR_COMM, "predefined", MPI_Comm_disconnect(&comm));
  OK(MPI_Comm_get_parent(&comm));
  FAILS(MPI_ERR_COMM, "MPI_COMM_NULL", MPI_Comm_free(&comm));
  OK(MPI_Comm_dup(world.comm, &comm));
  MPI_Comm stale = comm;
  OK(MPI_Comm_free(&comm));
  FAILS(MPI_ERR_COMM, "freed", MPI_Comm_free(&stale));
}
