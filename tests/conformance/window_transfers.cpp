// Puts, gets and accumulations.
#include <algorithm>
#include <complex>
#include <random>

#include "support.hpp"
#include "window.hpp"

using namespace conformance;

namespace {

/// On both sides of each change of protocol: one cache line, a message of its own, one step, one bulk.
constexpr std::array lengths{0, 1, 3, 1023, 1024, 4096, 4097, 270000};

/// An irregular choice of ints, in a random order, with more runs than one step can name.
struct Scatter {
  Scatter(int count, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<int> starts(count);
    std::vector<int> block_lengths(count);
    std::iota(starts.begin(), starts.end(), 0);
    std::shuffle(starts.begin(), starts.end(), random);
    for (int block = 0; block < count; ++block) {
      starts[block] *= 4;
      block_lengths[block] = 1 + (block + static_cast<int>(seed)) % 3;
      for (int offset = 0; offset < block_lengths[block]; ++offset) {
        indices.push_back(starts[block] + offset);
      }
    }
    OK(MPI_Type_indexed(count, block_lengths.data(), starts.data(), MPI_INT, &type));
    OK(MPI_Type_commit(&type));
  }

  ~Scatter() { OK(MPI_Type_free(&type)); }

  std::vector<int> gather(std::span<const int> memory) const {
    std::vector<int> values(indices.size());
    std::ranges::transform(indices, values.begin(), [&](int index) { return memory[index]; });
    return values;
  }

  std::vector<int> indices;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

/// Each rank accumulates its value into the first rank's element.
template <class T>
T accumulated(const World& world, int flavor, MPI_Datatype type, MPI_Op op, T initial, T value) {
  const Window<T> window(world, flavor, 1);
  window.local[0] = initial;
  window.fence();
  OK(MPI_Accumulate(&value, 1, type, 0, window.at(0), 1, type, op, window.handle));
  window.fence();
  T result{};
  OK(MPI_Fetch_and_op(nullptr, &result, type, 0, window.at(0), MPI_NO_OP, window.handle));
  window.fence();
  return result;
}

template <class Value>
struct Located {
  Value value;
  int index;
};

/// Every other pair of the target, and more of them than one step takes.
template <class Value>
void check_locations(const World& world, int flavor, MPI_Datatype pair) {
  constexpr int count = 3000;
  const Window<Located<Value>> window(world, flavor, 2 * count);
  MPI_Datatype alternate = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(count, 1, 2, pair, &alternate));
  OK(MPI_Type_commit(&alternate));
  std::vector<Located<Value>> bids(count);
  for (int index = 0; index < count; ++index) {
    bids[index] = {static_cast<Value>(index % world.size == world.rank ? 9 : 1), world.rank};
  }
  window.fence();
  OK(MPI_Accumulate(bids.data(), count, pair, 0, window.at(0), 1, alternate, MPI_MAXLOC, window.handle));
  window.fence();
  for (int index = 0; world.rank == 0 && index < 2 * count; ++index) {
    CHECK_EQ(window.local[index].value, index % 2 == 0 ? 9 : 0);
    CHECK_EQ(window.local[index].index, index % 2 == 0 ? index / 2 % world.size : 0);
  }
  OK(MPI_Type_free(&alternate));
}

}  // namespace

FLAVOR_CASE(puts_and_gets_of_every_length_arrive) {
  const Window<int> window(world, flavor, lengths.back() + 2);
  const int next = world.next();
  for (const int length : lengths) {
    const std::vector<int> sent = counting_from(world.rank + length + 1, length);
    window.fence(MPI_MODE_NOPRECEDE);
    OK(MPI_Put(sent.data(), length, MPI_INT, next, window.at(next, 1), length, MPI_INT, window.handle));
    window.fence();
    CHECK(std::ranges::equal(window.local.subspan(1, length),
                             counting_from(world.previous() + length + 1, length)));
    CHECK(window.local[0] == 0 && window.local[length + 1] == 0);
    std::vector<int> fetched(length);
    OK(MPI_Get_c(fetched.data(), length, MPI_INT, next, window.at(next, 1), length, MPI_INT, window.handle));
    window.fence(MPI_MODE_NOSUCCEED);
    CHECK_EQ(fetched, sent);
  }
}

FLAVOR_CASE(derived_types_work_on_all_three_sides) {
  constexpr int blocks = 3000;
  const Scatter origin(blocks, 1);
  const Scatter target(blocks, 2);
  const Scatter result(blocks, 3);
  const Window<int> window(world, flavor, 4 * blocks);
  const int next = world.next();
  const std::vector<int> values = counting_from(1, 4 * blocks);
  std::vector<int> expected = origin.gather(values);
  std::vector<int> fetched(4 * blocks);
  window.fence();
  OK(MPI_Put(values.data(), 1, origin.type, next, window.at(next), 1, target.type, window.handle));
  window.fence();
  OK(MPI_Get_accumulate(values.data(), 1, origin.type, fetched.data(), 1, result.type, next, window.at(next),
                        1, target.type, MPI_SUM, window.handle));
  window.fence();
  CHECK_EQ(result.gather(fetched), expected);
  std::ranges::transform(expected, expected.begin(), [](int value) { return 2 * value; });
  OK(MPI_Get(fetched.data(), 1, origin.type, next, window.at(next), 1, target.type, window.handle));
  window.fence();
  CHECK_EQ(origin.gather(fetched), expected);
  CHECK_EQ(target.gather(window.local), expected);
  CHECK_EQ(std::ranges::count(window.local, 0), 4 * blocks - std::ssize(expected));
}

FLAVOR_CASE(a_type_may_run_backwards_and_be_freed_early) {
  constexpr int length = 10000;
  const Window<int> window(world, flavor, length);
  std::iota(window.local.begin(), window.local.end(), 0);
  MPI_Datatype backwards = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(length, 1, -1, MPI_INT, &backwards));
  OK(MPI_Type_commit(&backwards));
  const int next = world.next();
  std::vector<int> by_target(length);
  std::vector<int> by_origin(length);
  window.fence();
  OK(MPI_Get(by_target.data(), length, MPI_INT, next, window.at(next, length - 1), 1, backwards,
             window.handle));
  OK(MPI_Get(&by_origin.back(), 1, backwards, next, window.at(next), length, MPI_INT, window.handle));
  OK(MPI_Type_free(&backwards));
  window.fence();
  CHECK_EQ(by_origin, by_target);
  std::ranges::reverse(by_target);
  CHECK_EQ(by_target, counting_from(0, length));
}

FLAVOR_CASE(each_kind_of_element_accumulates) {
  const int size = world.size;
  CHECK_EQ(accumulated<signed char>(world, flavor, MPI_SIGNED_CHAR, MPI_MIN, 5, -3), -3);
  CHECK_EQ(accumulated<unsigned>(world, flavor, MPI_UNSIGNED, MPI_BOR, 0, 1U << world.rank),
           (1U << size) - 1);
  CHECK_EQ(accumulated<long double>(world, flavor, MPI_LONG_DOUBLE, MPI_PROD, 1, 2), 1 << size);
  using Complex = std::complex<double>;
  CHECK(accumulated<Complex>(world, flavor, MPI_C_DOUBLE_COMPLEX, MPI_SUM, 0, {1, 2}) ==
        Complex(size, 2 * size));
  check_locations<short>(world, flavor, MPI_SHORT_INT);
  check_locations<int>(world, flavor, MPI_2INT);
  check_locations<double>(world, flavor, MPI_DOUBLE_INT);
}

FLAVOR_CASE(atomics_of_all_ranks_lose_nothing) {
  constexpr int rounds = 40;
  constexpr int length = 5000;
  const Window<long> window(world, flavor, length);
  const std::vector<long> ones(length, 1);
  std::vector<int> tickets(rounds * world.size);
  OK(MPI_Win_lock_all(0, window.handle));
  for (int round = 0; round < rounds; ++round) {
    long ticket = 1;
    OK(MPI_Fetch_and_op(&ticket, &ticket, MPI_LONG, 0, window.at(0), MPI_SUM, window.handle));
    OK(MPI_Accumulate(ones.data(), length - 1, MPI_LONG, 0, window.at(0, 1), length - 1, MPI_LONG, MPI_SUM,
                      window.handle));
    OK(MPI_Win_flush_local(0, window.handle));
    ++tickets.at(ticket);
  }
  // One more for the second element, while others may still be accumulating.
  for (long seen = 0, guess = -1; seen != guess;) {
    guess = seen;
    const long more = guess + 1;
    OK(MPI_Compare_and_swap(&more, &guess, &seen, MPI_LONG, 0, window.at(0, 1), window.handle));
    OK(MPI_Win_flush(0, window.handle));
  }
  OK(MPI_Win_unlock_all(window.handle));
  OK(MPI_Allreduce(MPI_IN_PLACE, tickets.data(), rounds * world.size, MPI_INT, MPI_SUM, world.comm));
  CHECK_EQ(tickets, std::vector<int>(tickets.size(), 1));
  meet(world);
  std::vector<long> expected(length, world.rank == 0 ? rounds * world.size : 0);
  expected[1] += world.rank == 0 ? world.size : 0;
  CHECK_EQ(window.contents(), expected);
}

/// In the runs that reattach, the transport changes in the middle of these accumulations.
FLAVOR_CASE(one_origins_accumulations_keep_their_order) {
  constexpr int length = 1500;
  const Window<int> window(world, flavor, 1);
  const int next = world.next();
  std::vector<int> before(length);
  OK(MPI_Win_lock(MPI_LOCK_SHARED, next, MPI_MODE_NOCHECK, window.handle));
  const std::vector<int> values = counting_from(1, length);
  for (int index = 0; index < length; ++index) {
    OK(MPI_Get_accumulate(nullptr, -1, MPI_DATATYPE_NULL, &before[index], 1, MPI_INT, next, window.at(next),
                          1, MPI_INT, MPI_NO_OP, window.handle));
    OK(MPI_Accumulate(&values[index], 1, MPI_INT, next, window.at(next), 1, MPI_INT, MPI_REPLACE,
                      window.handle));
    if (index % 50 == 0 && index < 300) {
      OK(MPI_Win_flush_all(window.handle));
    }
  }
  OK(MPI_Win_unlock(next, window.handle));
  CHECK_EQ(before, counting_from(0, length));
}

FLAVOR_CASE(requests_complete_their_transfers) {
  const Window<int> window(world, flavor, large_length);
  const int next = world.next();
  const MPI_Aint start = window.at(next);
  std::vector<int> values(large_length, 2);
  std::vector<int> fetched(large_length);
  std::array<MPI_Request, 2> requests{};
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window.handle));
  OK(MPI_Rput(values.data(), large_length, MPI_INT, next, start, large_length, MPI_INT, window.handle,
              &requests[0]));
  OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
  std::ranges::fill(values, 3);
  OK(MPI_Win_flush(next, window.handle));
  OK(MPI_Raccumulate(values.data(), large_length, MPI_INT, next, start, large_length, MPI_INT, MPI_PROD,
                     window.handle, &requests[0]));
  OK(MPI_Rget_accumulate(values.data(), large_length, MPI_INT, fetched.data(), large_length, MPI_INT, next,
                         start, large_length, MPI_INT, MPI_SUM, window.handle, &requests[1]));
  OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  CHECK_EQ(fetched, std::vector<int>(large_length, 6));
  OK(MPI_Rget(fetched.data(), large_length, MPI_INT, next, start, large_length, MPI_INT, window.handle,
              &requests[0]));
  for (int is_over = 0; is_over == 0;) {
    OK(MPI_Test(&requests[0], &is_over, MPI_STATUS_IGNORE));
  }
  CHECK_EQ(fetched, std::vector<int>(large_length, 9));
  OK(MPI_Rget(values.data(), 1, MPI_INT, next, start, 1, MPI_INT, window.handle, &requests[0]));
  OK(MPI_Rget(&values[1], 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window.handle, &requests[1]));
  OK(MPI_Win_unlock(next, window.handle));
  CHECK(values[0] == 9 && values[1] == 3);
  OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
}

CASE(one_type_may_span_several_attached_regions) {
  const Window<int> window(world, MPI_WIN_FLAVOR_DYNAMIC, 1);
  std::array<int, 6> memory{};
  for (const int index : {0, 1, 4}) {
    OK(MPI_Win_attach(window.handle, &memory[index], sizeof(int)));
  }
  std::array<MPI_Aint, 2> addresses{};
  OK(MPI_Get_address(&memory[0], &addresses[0]));
  OK(MPI_Get_address(&memory[4], &addresses[1]));
  OK(MPI_Sendrecv_replace(addresses.data(), 2, MPI_AINT, world.previous(), 0, world.next(), 0, world.comm,
                          MPI_STATUS_IGNORE));
  MPI_Datatype pieces = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_hindexed(2, std::array{2, 1}.data(), addresses.data(), MPI_INT, &pieces));
  OK(MPI_Type_commit(&pieces));
  const std::array values{7, 8, 9};
  window.fence();
  OK(MPI_Put(values.data(), 3, MPI_INT, world.next(), 0, 1, pieces, window.handle));
  window.fence();
  CHECK_EQ(memory, std::array{7, 8, 0, 0, 9, 0});
  OK(MPI_Win_detach(window.handle, &memory[4]));
  window.fence();
  const int code = MPI_Put(values.data(), 3, MPI_INT, world.next(), 0, 1, pieces, window.handle);
  FAILS(MPI_ERR_RMA_RANGE, "not attached", std::max(code, MPI_Win_fence(0, window.handle)));
  OK(MPI_Type_free(&pieces));
}

FLAVOR_CASE(an_access_outside_the_window_damages_nothing) {
  constexpr int length = 2000;
  const Window<int> window(world, flavor, length);
  const int next = world.next();
  std::vector<int> ones(length + 1, 1);
  // Only the target of a dynamic window can tell, and so the flush may be the one to report it.
  const auto flushed = [&](int code) { return std::max(code, MPI_Win_flush(next, window.handle)); };
  OK(MPI_Win_lock_all(0, window.handle));
  for (const int count : {2, length + 1}) {
    const MPI_Aint place = window.at(next, length + 1 - count);
    int* data = ones.data();
    FAILS(MPI_ERR_RMA_RANGE, "rank",
          flushed(MPI_Put(data, count, MPI_INT, next, place, count, MPI_INT, window.handle)));
    FAILS(MPI_ERR_RMA_RANGE, "rank",
          flushed(MPI_Get(data, count, MPI_INT, next, place, count, MPI_INT, window.handle)));
    FAILS(MPI_ERR_RMA_RANGE, "rank",
          flushed(MPI_Accumulate(data, count, MPI_INT, next, place, count, MPI_INT, MPI_SUM, window.handle)));
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int code =
      MPI_Rget(ones.data(), 1, MPI_INT, next, window.at(next, length), 1, MPI_INT, window.handle, &request);
  FAILS(MPI_ERR_RMA_RANGE, "rank", std::max(code, MPI_Wait(&request, MPI_STATUS_IGNORE)));
  FAILS(MPI_ERR_RMA_RANGE, "rank",
        flushed(MPI_Put(ones.data(), 1, MPI_INT, next, INT64_MAX, 1, MPI_INT, window.handle)));
  FAILS(flavor == MPI_WIN_FLAVOR_DYNAMIC ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP, "",
        flushed(MPI_Put(ones.data(), 1, MPI_INT, next, window.at(next, -1), 1, MPI_INT, window.handle)));
  OK(MPI_Win_unlock_all(window.handle));
  meet(world);
  CHECK_EQ(window.contents(), std::vector<int>(length));
  CHECK_EQ(ones, std::vector<int>(length + 1, 1));
}

CASE(wrong_arguments_of_transfers_are_refused) {
  const Window<int> window(world, MPI_WIN_FLAVOR_ALLOCATE, 4);
  const MPI_Win win = window.handle;
  std::array<int, 4> data{};
  MPI_Datatype two = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(2, 1, -1, MPI_INT, &two));
  MPI_Op own = MPI_OP_NULL;
  OK(MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &own));
  window.fence();
  FAILS(MPI_ERR_RANK, "target_rank", MPI_Put(&data, 1, MPI_INT, world.size, 0, 1, MPI_INT, win));
  FAILS(MPI_ERR_BUFFER, "origin_addr", MPI_Get(nullptr, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
  FAILS(MPI_ERR_COUNT, "target_count", MPI_Get(&data, 1, MPI_INT, 0, 0, -1, MPI_INT, win));
  FAILS(MPI_ERR_TRUNCATE, "8 bytes", MPI_Put(&data, 2, MPI_INT, 0, 0, 1, MPI_INT, win));
  FAILS(MPI_ERR_TRUNCATE, "8 bytes", MPI_Get(&data, 1, MPI_INT, 0, 0, 2, MPI_INT, win));
  FAILS(MPI_ERR_TYPE, "committed", MPI_Put(&data, 2, MPI_INT, 0, 1, 1, two, win));
  OK(MPI_Type_commit(&two));
  FAILS(MPI_ERR_RMA_RANGE, "16 bytes", MPI_Put(&data, 2, MPI_INT, 0, 0, 1, two, win));
  FAILS(MPI_ERR_OP, "predefined", MPI_Accumulate(&data, 1, MPI_INT, 0, 0, 1, MPI_INT, own, win));
  FAILS(MPI_ERR_OP, "MPI_NO_OP", MPI_Accumulate(&data, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win));
  FAILS(MPI_ERR_OP, "MPI_FLOAT", MPI_Accumulate(&data, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_BAND, win));
  FAILS(MPI_ERR_TYPE, "different", MPI_Accumulate(&data, 1, MPI_FLOAT, 0, 0, 1, MPI_INT, MPI_SUM, win));
  FAILS(MPI_ERR_TYPE, "predefined", MPI_Fetch_and_op(&data, &data[2], two, 0, 1, MPI_SUM, win));
  FAILS(MPI_ERR_TYPE, "MPI_FLOAT", MPI_Compare_and_swap(&data, &data[1], &data[2], MPI_FLOAT, 0, 0, win));
  window.fence();
  OK(MPI_Op_free(&own));
  OK(MPI_Type_free(&two));
}
