// More than 2^31 elements from a strided type: in a message that the receiver counts, and out of windows.
#include <vector>

#include "scenario.hpp"

namespace {

constexpr MPI_Count period = 1 << 20;
constexpr MPI_Count repeats = 2049;
constexpr MPI_Count total = period * repeats;

char value_at(MPI_Count index) {
  return static_cast<char>(index % period % 251);
}

void fill(char* block) {
  for (MPI_Count index = 0; index < period; ++index) {
    block[index] = value_at(index);
  }
}

/// Checks a sample of the bytes and changes them, so that the next transfer must write them again.
void check(char* all) {
  for (MPI_Count index = total - 1; index >= 0; index -= 4099) {
    REQUIRE(all[index]++ == value_at(index));
  }
}

void send(MPI_Datatype repeated) {
  std::vector<char> block(period);
  fill(block.data());
  MPI_Send(block.data(), 1, repeated, 1, 0, MPI_COMM_WORLD);
}

void receive(char* all) {
  MPI_Status status;
  MPI_Recv_c(all, total, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &status);
  MPI_Count count = 0;
  int small_count = 0;
  MPI_Get_count_c(&status, MPI_CHAR, &count);
  MPI_Get_count(&status, MPI_CHAR, &small_count);
  REQUIRE(count == total && small_count == MPI_UNDEFINED);
  check(all);
}

/// The block lies far into the first rank's window, whose other pages are never touched.
void get(bool is_allocated, MPI_Datatype repeated, char* all) {
  const bool is_target = scenario::world_rank() == 0;
  const MPI_Aint size = is_target ? total + period : 0;
  char* base = is_allocated ? nullptr : static_cast<char*>(std::malloc(size));
  MPI_Win win = MPI_WIN_NULL;
  is_allocated ? MPI_Win_allocate_c(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win)
               : MPI_Win_create_c(base, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  if (is_target) {
    fill(base + total);
  }
  MPI_Win_fence(0, win);
  if (!is_target) {
    MPI_Get_c(all, total, MPI_CHAR, 0, total, 1, repeated, win);
  }
  MPI_Win_fence(0, win);
  if (!is_target) {
    check(all);
  }
  MPI_Win_free(&win);
  std::free(is_allocated ? nullptr : base);
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  // With a stride of nothing, the source needs little memory.
  MPI_Datatype repeated = MPI_DATATYPE_NULL;
  MPI_Type_vector_c(repeats, period, 0, MPI_CHAR, &repeated);
  MPI_Type_commit(&repeated);
  auto* all = static_cast<char*>(std::malloc(total));
  scenario::world_rank() == 0 ? send(repeated) : receive(all);
  get(true, repeated, all);
  get(false, repeated, all);
  std::free(all);
  MPI_Type_free(&repeated);
  return MPI_Finalize();
}
