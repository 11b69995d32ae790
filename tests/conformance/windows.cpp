// Windows as objects, and their epochs.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "support.hpp"
#include "window.hpp"

using namespace conformance;

namespace {

template <class T>
T attribute_of(MPI_Win win, int keyval) {
  T value{};
  int has_it = 0;
  OK(MPI_Win_get_attr(win, keyval, &value, &has_it));
  CHECK(has_it != 0);
  return value;
}

std::string hint_of(MPI_Win win, const char* key) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Win_get_info(win, &info));
  std::array<char, 64> value{};
  int length = value.size();
  int has_it = 0;
  OK(MPI_Info_get_string(info, key, &length, value.data(), &has_it));
  OK(MPI_Info_free(&info));
  return value.data();
}

MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  OK(MPI_Info_set(info, key, value));
  return info;
}

thread_local int handled = MPI_SUCCESS;

void note_error(MPI_Win* /*win*/, int* code, ...) {
  handled = *code;
}

int fetch(const Window<int>& window, int rank, int index) {
  int value = 0;
  OK(MPI_Fetch_and_op(nullptr, &value, MPI_INT, rank, window.at(rank, index), MPI_NO_OP, window.handle));
  OK(MPI_Win_flush(rank, window.handle));
  return value;
}

void store(const Window<int>& window, int rank, int index, int value) {
  OK(MPI_Accumulate(&value, 1, MPI_INT, rank, window.at(rank, index), 1, MPI_INT, MPI_REPLACE,
                    window.handle));
  OK(MPI_Win_flush(rank, window.handle));
}

}  // namespace

FLAVOR_CASE(a_window_tells_what_it_is) {
  const Window<int> window(world, flavor, 3);
  const bool is_dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
  CHECK(attribute_of<void*>(window.handle, MPI_WIN_BASE) == (is_dynamic ? MPI_BOTTOM : window.local.data()));
  CHECK_EQ(*attribute_of<MPI_Aint*>(window.handle, MPI_WIN_SIZE), is_dynamic ? 0 : 12);
  CHECK_EQ(*attribute_of<int*>(window.handle, MPI_WIN_DISP_UNIT), is_dynamic ? 1 : 4);
  CHECK_EQ(*attribute_of<int*>(window.handle, MPI_WIN_CREATE_FLAVOR), flavor);
  CHECK_EQ(*attribute_of<int*>(window.handle, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  CHECK(MPI_Win_f2c(MPI_Win_c2f(window.handle)) == window.handle);
  MPI_Group group = MPI_GROUP_NULL;
  int rank = -1;
  OK(MPI_Win_get_group(window.handle, &group));
  OK(MPI_Group_rank(group, &rank));
  OK(MPI_Group_free(&group));
  CHECK_EQ(rank, world.rank);
}

CASE(a_window_keeps_its_name_and_hints) {
  const Window<int> window(world, MPI_WIN_FLAVOR_CREATE, 1);
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = -1;
  OK(MPI_Win_get_name(window.handle, name.data(), &length));
  CHECK_EQ(length, 0);
  OK(MPI_Win_set_name(window.handle, "halo"));
  OK(MPI_Win_get_name(window.handle, name.data(), &length));
  CHECK_EQ(std::string(name.data(), length), "halo");
  MPI_Info info = info_with("accumulate_ordering", "rar, waw");
  OK(MPI_Info_set(info, "accumulate_ops", "nonsense"));
  OK(MPI_Win_set_info(window.handle, info));
  OK(MPI_Info_free(&info));
  CHECK_EQ(hint_of(window.handle, "accumulate_ordering"), "rar,waw");
  CHECK_EQ(hint_of(window.handle, "accumulate_ops"), "same_op_no_op");
  CHECK_EQ(hint_of(window.handle, "no_locks"), "false");
}

CASE(a_window_has_attributes_and_an_error_handler) {
  int deleted = 0;
  const auto add_up = [](MPI_Win, int, void* value, void* sum) {
    *static_cast<int*>(sum) += *static_cast<int*>(value);
    return 0;
  };
  int keyval = MPI_KEYVAL_INVALID;
  OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, add_up, &keyval, &deleted));
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create(nullptr, 0, 1, MPI_INFO_NULL, world.comm, &win));
  std::array values{1, 10};
  OK(MPI_Win_set_attr(win, keyval, &values[0]));
  OK(MPI_Win_delete_attr(win, keyval));
  OK(MPI_Win_set_attr(win, keyval, &values[1]));
  CHECK_EQ(*attribute_of<int*>(win, keyval), 10);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Win_get_errhandler(win, &handler));
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  OK(MPI_Win_create_errhandler(note_error, &handler));
  OK(MPI_Win_set_errhandler(win, handler));
  OK(MPI_Errhandler_free(&handler));
  FAILS(MPI_ERR_KEYVAL, "MPI_WIN_SIZE", MPI_Win_set_attr(win, MPI_WIN_SIZE, nullptr));
  CHECK_EQ(handled, MPI_ERR_KEYVAL);
  OK(MPI_Win_call_errhandler(win, MPI_ERR_OTHER));
  CHECK_EQ(handled, MPI_ERR_OTHER);
  const MPI_Win stale = win;
  meet(world);
  OK(MPI_Win_free(&win));
  OK(MPI_Win_free_keyval(&keyval));
  CHECK_EQ(deleted, 11);
  FAILS(MPI_ERR_WIN, "freed", MPI_Win_fence(0, stale));
}

CASE(a_shared_window_is_one_array) {
  const HostWorld host(world);
  int* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_allocate_shared(host.rank * sizeof(int), sizeof(int), MPI_INFO_NULL, host.comm, &own, &win));
  std::fill_n(own, host.rank, host.rank);
  OK(MPI_Win_fence(0, win));
  MPI_Aint size = -1;
  int unit = 0;
  int* expected = nullptr;
  OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &expected));
  CHECK_EQ(size, host.size > 1 ? 4 : 0);
  for (int rank = 0; rank < host.size; expected += rank++) {
    int* base = nullptr;
    OK(MPI_Win_shared_query(win, rank, &size, &unit, &base));
    CHECK(base == expected && size == 4 * rank && unit == 4);
    CHECK_EQ(std::count(base, base + rank, rank), rank);
  }
  CHECK_EQ(hint_of(win, "alloc_shared_noncontig"), "false");
  OK(MPI_Win_free(&win));
}

CASE(a_shared_window_needs_one_host) {
  if (!is_on_one_host(world)) {
    void* base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    FAILS(MPI_ERR_RMA_SHARED, "several hosts",
          MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, world.comm, &base, &win));
  }
}

CASE(a_query_for_no_rank_is_one_for_the_first_that_has_memory) {
  const int first = world.size > 2 ? 1 : 0;
  for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE}) {
    const Window<int> window(world, flavor, world.rank < first ? 0 : 1 + world.rank);
    const auto query = [&](int rank) {
      std::pair<MPI_Aint, void*> part{-1, nullptr};
      int unit = 0;
      OK(MPI_Win_shared_query(window.handle, rank, &part.first, &unit, &part.second));
      return part;
    };
    CHECK(query(MPI_PROC_NULL) == query(first));
    CHECK_EQ(query(world.rank).first, static_cast<MPI_Aint>(window.local.size_bytes()));
  }
}

CASE(allocated_memory_is_aligned_as_asked) {
  MPI_Info info = info_with("mpi_minimum_memory_alignment", "65536");
  OK(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
  const HostWorld host(world);
  for (const auto& [allocate, comm] :
       {std::pair(&MPI_Win_allocate, world.comm), std::pair(&MPI_Win_allocate_shared, host.comm)}) {
    char* base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    OK(allocate(3, 1, info, comm, &base, &win));
    CHECK_EQ(reinterpret_cast<std::uintptr_t>(base) % 65536, 0U);
    base[2] = 1;
    OK(MPI_Win_free(&win));
    OK(allocate(0, 1, info, comm, &base, &win));
    CHECK(base == nullptr);
    OK(MPI_Win_free(&win));
  }
  OK(MPI_Info_free(&info));
}

CASE(wrong_windows_and_attachments_are_refused) {
  std::array<int, 4> memory{};
  MPI_Win win = MPI_WIN_NULL;
  void* base = nullptr;
  FAILS(MPI_ERR_SIZE, "-1", MPI_Win_create(&memory, -1, 1, MPI_INFO_NULL, world.comm, &win));
  FAILS(MPI_ERR_DISP, "disp_unit", MPI_Win_create(&memory, 4, 0, MPI_INFO_NULL, world.comm, &win));
  FAILS(MPI_ERR_ARG, "null", MPI_Win_create(nullptr, 4, 1, MPI_INFO_NULL, world.comm, &win));
  FAILS(MPI_ERR_NO_MEM, "rank 0",
        MPI_Win_allocate(world.rank == 0 ? 1L << 60 : 8, 1, MPI_INFO_NULL, world.comm, &base, &win));
  const Window<int> allocated(world, MPI_WIN_FLAVOR_ALLOCATE, 1);
  FAILS(MPI_ERR_RMA_FLAVOR, "dynamic", MPI_Win_attach(allocated.handle, &memory, 4));
  const Window<int> dynamic(world, MPI_WIN_FLAVOR_DYNAMIC, 1);
  OK(MPI_Win_attach(dynamic.handle, &memory[1], 8));
  FAILS(MPI_ERR_RMA_ATTACH, "overlap", MPI_Win_attach(dynamic.handle, &memory, 5));
  FAILS(MPI_ERR_RMA_ATTACH, "overlap", MPI_Win_attach(dynamic.handle, &memory[2], 8));
  FAILS(MPI_ERR_RMA_ATTACH, "no memory", MPI_Win_detach(dynamic.handle, &memory[2]));
  OK(MPI_Win_detach(dynamic.handle, &memory[1]));
}

CASE(a_call_outside_its_epoch_is_refused) {
  Window<int> window(world, MPI_WIN_FLAVOR_ALLOCATE, 1);
  MPI_Win& win = window.handle;
  const int one = 1;
  const auto put = [&] { return MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, win); };
  FAILS(MPI_ERR_RMA_SYNC, "epoch", put());
  FAILS(MPI_ERR_RMA_SYNC, "not locked", MPI_Win_unlock(0, win));
  FAILS(MPI_ERR_RMA_SYNC, "not locked", MPI_Win_flush(0, win));
  FAILS(MPI_ERR_RMA_SYNC, "locked no", MPI_Win_flush_local_all(win));
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_start", MPI_Win_complete(win));
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_post", MPI_Win_wait(win));
  FAILS(MPI_ERR_LOCKTYPE, "lock_type", MPI_Win_lock(7, 0, 0, win));
  FAILS(MPI_ERR_ASSERT, "assert", MPI_Win_fence(1 << 20, win));
  window.fence(MPI_MODE_NOSUCCEED);
  FAILS(MPI_ERR_RMA_SYNC, "epoch", put());
  window.fence();
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
  FAILS(MPI_ERR_RMA_SYNC, "already", MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_unlock", MPI_Win_lock_all(0, win));
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_lock_all", MPI_Win_unlock_all(win));
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_unlock", MPI_Win_fence(0, win));
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_unlock", MPI_Win_free(&win));
  OK(MPI_Win_unlock(0, win));
  FAILS(MPI_ERR_RMA_SYNC, "epoch", put());
  OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
  FAILS(MPI_ERR_RMA_SYNC, "not in the group", put());
  FAILS(MPI_ERR_RMA_SYNC, "MPI_Win_complete", MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
  OK(MPI_Win_complete(win));
  meet(world);
  CHECK_EQ(window.local[0], 0);
}

FLAVOR_CASE(an_access_epoch_lies_within_its_exposure_epoch) {
  const Window<int> window(world, flavor, 2);
  MPI_Group origin = group_of(world, {world.previous()});
  MPI_Group target = group_of(world, {world.next()});
  const int next = world.next();
  for (int round = 1; round <= 20; ++round) {
    // An access that came before the post would be lost here.
    window.local[0] = 100 * round;
    window.local[1] = round;
    in_step([&] { return MPI_Win_post(origin, 0, window.handle); });
    in_step([&] { return MPI_Win_start(target, 0, window.handle); });
    int seen = 0;
    OK(MPI_Accumulate(&round, 1, MPI_INT, next, window.at(next), 1, MPI_INT, MPI_SUM, window.handle));
    OK(MPI_Get(&seen, 1, MPI_INT, next, window.at(next, 1), 1, MPI_INT, window.handle));
    OK(MPI_Win_complete(window.handle));
    CHECK_EQ(seen, round);
    for (int is_over = round % 2; is_over == 0;) {
      OK(MPI_Win_test(window.handle, &is_over));
    }
    if (round % 2 == 1) {
      OK(MPI_Win_wait(window.handle));
    }
    CHECK_EQ(window.local[0], 101 * round);
  }
  OK(MPI_Group_free(&origin));
  OK(MPI_Group_free(&target));
}

FLAVOR_CASE(an_exclusive_lock_keeps_out_writers_and_readers) {
  constexpr int rounds = 15;
  const Window<int> window(world, flavor, 2);
  for (int round = 0; round < rounds; ++round) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle));
    const int more = fetch(window, 0, 0) + 1;
    store(window, 0, 0, more);
    store(window, 0, 1, more);
    OK(MPI_Win_unlock(0, window.handle));
    OK(round % 5 == 0 ? MPI_Win_lock_all(0, window.handle)
                      : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle));
    CHECK_EQ(fetch(window, 0, 1), fetch(window, 0, 0));
    OK(round % 5 == 0 ? MPI_Win_unlock_all(window.handle) : MPI_Win_unlock(0, window.handle));
  }
  meet(world);
  CHECK_EQ(window.local[1], world.rank == 0 ? rounds * world.size : 0);
}

FLAVOR_CASE(ranks_that_poll_under_a_lock_starve_no_writer) {
  const Window<int> window(world, flavor, 1);
  for (int turn = -1; turn < world.size;) {
    const bool is_mine = turn == world.rank;
    OK(MPI_Win_lock(is_mine ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window.handle));
    if (is_mine) {
      store(window, 0, 0, turn + 1);
    }
    turn = fetch(window, 0, 0);
    OK(MPI_Win_unlock(0, window.handle));
  }
}

/// The pause only makes it likely that the exclusive request is ahead in the queue.
CASE_ON_AT_LEAST(3, a_sharer_may_wait_for_another_while_a_writer_queues) {
  for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE}) {
    const Window<int> window(world, flavor, 1);
    if (world.rank == 0) {
      OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle));
    }
    meet(world);
    if (world.rank == 0) {
      OK(MPI_Recv(nullptr, 0, MPI_INT, 2, 0, world.comm, MPI_STATUS_IGNORE));
      CHECK_EQ(fetch(window, 0, 0), 0);
    } else if (world.rank == 1) {
      OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle));
      store(window, 0, 0, 1);
    } else if (world.rank == 2) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle));
      OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, world.comm));
    }
    if (world.rank <= 2) {
      OK(MPI_Win_unlock(0, window.handle));
    }
  }
}

/// The first rank makes no call until the last has finished with it, transfers larger than a channel
/// included.
DEFINE_FLAVOR_CASE(2, process, a_target_makes_progress_while_it_computes) {
  constexpr int length = 800000;
  const Window<int> window(world, flavor, length + 1);
  while (world.rank == 0 && std::atomic_ref(window.local[length]) == 0) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (world.rank == world.size - 1) {
    const std::vector<int> values = counting_from(1, length);
    std::vector<int> fetched(length);
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle));
    OK(MPI_Put(values.data(), length, MPI_INT, 0, window.at(0), length, MPI_INT, window.handle));
    OK(MPI_Win_flush(0, window.handle));
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Rget(fetched.data(), length, MPI_INT, 0, window.at(0), length, MPI_INT, window.handle, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Win_unlock(0, window.handle));
    CHECK_EQ(fetched, values);
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle));
    store(window, 0, length, 1);
    OK(MPI_Win_unlock(0, window.handle));
  }
}

FLAVOR_CASE(threads_share_an_epoch) {
  constexpr int rounds = 30;
  int level = 0;
  OK(MPI_Query_thread(&level));
  const int threads = level == MPI_THREAD_MULTIPLE ? 3 : 0;
  const Window<int> window(world, flavor, 1);
  const int next = world.next();
  const auto count = [&](int) {
    for (int round = 0, latest = -1; round < rounds; ++round) {
      const int one = 1;
      int before = 0;
      OK(MPI_Fetch_and_op(&one, &before, MPI_INT, next, window.at(next), MPI_SUM, window.handle));
      OK(MPI_Win_flush(next, window.handle));
      CHECK(before > std::exchange(latest, before));
    }
  };
  OK(MPI_Win_lock_all(0, window.handle));
  on_threads(threads, count);
  count(0);
  OK(MPI_Win_unlock_all(window.handle));
  meet(world);
  CHECK_EQ(window.local[0], (threads + 1) * rounds);
}
