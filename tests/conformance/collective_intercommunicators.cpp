// Collectives between two groups of different sizes.

#include "collective_forms.hpp"

using namespace conformance;

namespace {

/// The first third of the world, and the rest.
struct Sides {
  explicit Sides(const World& world) {
    const int boundary = (world.size + 2) / 3;
    is_first = world.rank < boundary;
    remote_start = is_first ? boundary : 0;
    MPI_Comm side = MPI_COMM_NULL;
    OK(MPI_Comm_split(world.comm, is_first ? 0 : 1, 0, &side));
    OK(MPI_Intercomm_create(side, 0, world.comm, remote_start, 5, &comm));
    OK(MPI_Comm_free(&side));
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    OK(MPI_Comm_rank(comm, &rank));
    OK(MPI_Comm_size(comm, &size));
    OK(MPI_Comm_remote_size(comm, &remote_size));
  }

  Sides(const Sides&) = delete;
  Sides& operator=(const Sides&) = delete;
  ~Sides() { OK(MPI_Comm_free(&comm)); }

  /// The argument that makes the last rank of one side the root.
  int root(bool is_on_first) const {
    if (is_on_first != is_first) {
      return remote_size - 1;
    }
    return rank == size - 1 ? MPI_ROOT : MPI_PROC_NULL;
  }

  Ints remote_sum(int count) const {
    Ints sum(count);
    for (int other = 0; other < remote_size; ++other) {
      const Ints block = block_of(remote_start + other, 0, count);
      for (int index = 0; index < count; ++index) {
        sum[index] += block[index];
      }
    }
    return sum;
  }

  MPI_Comm comm = MPI_COMM_NULL;
  bool is_first = false;
  int rank = 0;
  int size = 0;
  int remote_size = 0;
  /// The world rank of the other side's rank 0.
  int remote_start = 0;
};

/// Blocks of 1, 2, 3... ints.
struct Growing {
  explicit Growing(int ranks) : counts(ranks), places(ranks) {
    std::iota(counts.begin(), counts.end(), 1);
    std::exclusive_scan(counts.begin(), counts.end(), places.begin(), 0);
  }

  Ints counts;
  Ints places;
};

constexpr int* nowhere = nullptr;

/// The other ranks of the root's group pass MPI_PROC_NULL, and their other arguments are ignored.
void act_in_roots_group(Form form, MPI_Comm comm) {
  MPI_Datatype none = MPI_DATATYPE_NULL;
  OK(IN_FORM(form, Bcast, Ibcast, nowhere, -1, none, MPI_PROC_NULL, comm));
  OK(IN_FORM(form, Reduce, Ireduce, nowhere, nowhere, -1, none, MPI_OP_NULL, MPI_PROC_NULL, comm));
  OK(IN_FORM(form, Gather, Igather, nowhere, -1, none, nowhere, -1, none, MPI_PROC_NULL, comm));
  OK(IN_FORM(form, Scatter, Iscatter, nowhere, -1, none, nowhere, -1, none, MPI_PROC_NULL, comm));
  OK(IN_FORM(form, Gatherv, Igatherv, nowhere, -1, none, nowhere, nowhere, nowhere, none, MPI_PROC_NULL,
             comm));
  OK(IN_FORM(form, Scatterv, Iscatterv, nowhere, nowhere, nowhere, none, nowhere, -1, none, MPI_PROC_NULL,
             comm));
}

void act_as_root(Form form, const Sides& sides) {
  MPI_Datatype none = MPI_DATATYPE_NULL;
  Ints values = block_of(9, 9, 3);
  OK(IN_FORM(form, Bcast, Ibcast, values.data(), 3, MPI_INT, MPI_ROOT, sides.comm));
  OK(IN_FORM(form, Reduce, Ireduce, nowhere, values.data(), 3, MPI_INT, MPI_SUM, MPI_ROOT, sides.comm));
  CHECK_EQ(values, sides.remote_sum(3));
  Ints all(3 * sides.remote_size);
  OK(IN_FORM(form, Gather, Igather, nowhere, -1, none, all.data(), 3, MPI_INT, MPI_ROOT, sides.comm));
  CHECK_EQ(all,
           joined(sides.remote_size, [&](int from) { return block_of(sides.remote_start + from, 0, 3); }));
  OK(IN_FORM(form, Scatter, Iscatter, all.data(), 3, MPI_INT, nowhere, -1, none, MPI_ROOT, sides.comm));
  const Growing blocks(sides.remote_size);
  const Ints expected = joined(sides.remote_size, [](int from) { return block_of(from, 0, from + 1); });
  all.assign(expected.size(), untouched);
  OK(IN_FORM(form, Gatherv, Igatherv, nowhere, -1, none, all.data(), blocks.counts.data(),
             blocks.places.data(), MPI_INT, MPI_ROOT, sides.comm));
  CHECK_EQ(all, expected);
  OK(IN_FORM(form, Scatterv, Iscatterv, all.data(), blocks.counts.data(), blocks.places.data(), MPI_INT,
             nowhere, -1, none, MPI_ROOT, sides.comm));
}

void act_in_remote_group(Form form, const Sides& sides, int root, const World& world) {
  MPI_Datatype none = MPI_DATATYPE_NULL;
  Ints values(3);
  OK(IN_FORM(form, Bcast, Ibcast, values.data(), 3, MPI_INT, root, sides.comm));
  CHECK_EQ(values, block_of(9, 9, 3));
  Ints mine = block_of(world.rank, 0, 3);
  OK(IN_FORM(form, Reduce, Ireduce, mine.data(), nowhere, 3, MPI_INT, MPI_SUM, root, sides.comm));
  OK(IN_FORM(form, Gather, Igather, mine.data(), 3, MPI_INT, nowhere, -1, none, root, sides.comm));
  OK(IN_FORM(form, Scatter, Iscatter, nowhere, -1, none, values.data(), 3, MPI_INT, root, sides.comm));
  CHECK_EQ(values, mine);
  const int count = sides.rank + 1;
  mine = block_of(sides.rank, 0, count);
  values.assign(count, untouched);
  OK(IN_FORM(form, Gatherv, Igatherv, mine.data(), count, MPI_INT, nowhere, nowhere, nowhere, none, root,
             sides.comm));
  OK(IN_FORM(form, Scatterv, Iscatterv, nowhere, nowhere, nowhere, none, values.data(), count, MPI_INT, root,
             sides.comm));
  CHECK_EQ(values, mine);
}

}  // namespace

CASE_ON_AT_LEAST(2, rooted_collectives_cross_in_either_direction) {
  const Sides sides(world);
  for (const Form form : all_forms) {
    for (const bool is_on_first : {true, false}) {
      OK(IN_FORM(form, Barrier, Ibarrier, sides.comm));
      const int root = sides.root(is_on_first);
      if (root == MPI_PROC_NULL) {
        act_in_roots_group(form, sides.comm);
      } else if (root == MPI_ROOT) {
        act_as_root(form, sides);
      } else {
        act_in_remote_group(form, sides, root, world);
      }
    }
  }
}

CASE_ON_AT_LEAST(2, allgather_may_move_different_amounts_each_way) {
  const Sides sides(world);
  for (const Form form : all_forms) {
    const int from_first = 2 * static_cast<int>(form);
    const int sent = sides.is_first ? from_first : 500;
    const int received = sides.is_first ? 500 : from_first;
    Ints all(received * sides.remote_size);
    OK(IN_FORM(form, Allgather, Iallgather, block_of(sides.rank, 0, sent).data(), sent, MPI_INT, all.data(),
               received, MPI_INT, sides.comm));
    CHECK_EQ(all, joined(sides.remote_size, [&](int from) { return block_of(from, 0, received); }));
    const Growing blocks(sides.remote_size);
    const Ints expected = joined(sides.remote_size, [](int from) { return block_of(from, 0, from + 1); });
    all.assign(expected.size(), untouched);
    OK(IN_FORM(form, Allgatherv, Iallgatherv, block_of(sides.rank, 0, sides.rank + 1).data(), sides.rank + 1,
               MPI_INT, all.data(), blocks.counts.data(), blocks.places.data(), MPI_INT, sides.comm));
    CHECK_EQ(all, expected);
  }
}

CASE_ON_AT_LEAST(2, alltoall_has_a_block_for_each_remote_rank) {
  const Sides sides(world);
  const Growing blocks(sides.remote_size);
  const int count = sides.rank + 1;
  const Ints counts(sides.remote_size, count);
  const Ints places = joined(sides.remote_size, [&](int other) { return Ints{other * count}; });
  for (const Form form : all_forms) {
    Ints outgoing = joined(sides.remote_size, [&](int to) { return block_of(sides.rank, to, 2); });
    Ints incoming(outgoing.size());
    OK(IN_FORM(form, Alltoall, Ialltoall, outgoing.data(), 2, MPI_INT, incoming.data(), 2, MPI_INT,
               sides.comm));
    CHECK_EQ(incoming, joined(sides.remote_size, [&](int from) { return block_of(from, sides.rank, 2); }));
    outgoing = joined(sides.remote_size, [&](int to) { return block_of(sides.rank, to, to + 1); });
    incoming.assign(sides.remote_size * count, untouched);
    OK(IN_FORM(form, Alltoallv, Ialltoallv, outgoing.data(), blocks.counts.data(), blocks.places.data(),
               MPI_INT, incoming.data(), counts.data(), places.data(), MPI_INT, sides.comm));
    CHECK_EQ(incoming,
             joined(sides.remote_size, [&](int from) { return block_of(from, sides.rank, count); }));
  }
}

CASE_ON_AT_LEAST(2, reductions_give_the_other_sides_result) {
  const Sides sides(world);
  const int count = sides.size * sides.remote_size * 700;
  const int each = count / sides.size;
  const Ints input = block_of(world.rank, 0, count);
  const Ints sum = sides.remote_sum(count);
  const Ints part(sum.begin() + sides.rank * each, sum.begin() + (sides.rank + 1) * each);
  for (const Form form : all_forms) {
    Ints output(count);
    OK(IN_FORM(form, Allreduce, Iallreduce, input.data(), output.data(), count, MPI_INT, MPI_SUM,
               sides.comm));
    CHECK_EQ(output, sum);
    output.assign(each, untouched);
    OK(IN_FORM(form, Reduce_scatter_block, Ireduce_scatter_block, input.data(), output.data(), each, MPI_INT,
               MPI_SUM, sides.comm));
    CHECK_EQ(output, part);
    output.assign(each, untouched);
    OK(IN_FORM(form, Reduce_scatter, Ireduce_scatter, input.data(), output.data(),
               Ints(sides.size, each).data(), MPI_INT, MPI_SUM, sides.comm));
    CHECK_EQ(output, part);
  }
}

CASE_ON_AT_LEAST(2, what_an_intercommunicator_lacks_is_refused) {
  const Sides sides(world);
  int one = 0;
  Ints all(world.size);
  FAILS(MPI_ERR_COMM, "intercommunicator", MPI_Scan(&one, all.data(), 1, MPI_INT, MPI_SUM, sides.comm));
  FAILS(MPI_ERR_COMM, "intercommunicator", MPI_Exscan(&one, all.data(), 1, MPI_INT, MPI_SUM, sides.comm));
  FAILS(MPI_ERR_BUFFER, "MPI_IN_PLACE", MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, sides.comm));
  FAILS(MPI_ERR_BUFFER, "MPI_IN_PLACE",
        MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, all.data(), 1, MPI_INT, sides.comm));
  FAILS(MPI_ERR_BUFFER, "MPI_IN_PLACE",
        MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, all.data(), 1, MPI_INT, sides.comm));
  FAILS(MPI_ERR_ROOT, "root", MPI_Bcast(&one, 1, MPI_INT, sides.remote_size, sides.comm));
}

CASE(the_special_roots_are_only_for_intercommunicators) {
  int one = 0;
  FAILS(MPI_ERR_ROOT, "MPI_ROOT", MPI_Bcast(&one, 1, MPI_INT, MPI_ROOT, world.comm));
  FAILS(MPI_ERR_ROOT, "MPI_PROC_NULL", MPI_Bcast(&one, 1, MPI_INT, MPI_PROC_NULL, world.comm));
}
