// Writes the file "data" from its start, and prints the seconds that took.
// Usage: writer BYTES_PER_WRITE MEBIBYTES PASSES OPEN_FLAGS [saved]
// With "saved", it takes a checkpoint first.

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void require(bool holds, const char* what) {
  if (!holds) {
    std::perror(what);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

/// The peers lack the function.
void take_checkpoint() {
  const auto checkpoint = reinterpret_cast<int (*)(int*)>(::dlsym(RTLD_DEFAULT, "MPIX_Checkpoint"));
  int is_restarted = 0;
  require(checkpoint != nullptr && checkpoint(&is_restarted) == MPI_SUCCESS, "checkpoint");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const std::vector<char> block(std::strtoull(argv[1], nullptr, 10), 'x');
  const std::size_t writes = (std::strtoull(argv[2], nullptr, 10) << 20) / block.size();
  const int file = ::open("data", O_WRONLY | O_CREAT | std::atoi(argv[4]), 0600);
  require(file >= 0, "open");
  if (argc > 5) {
    take_checkpoint();
  }
  const double start = MPI_Wtime();
  for (int passes = std::atoi(argv[3]); passes > 0; --passes) {
    ::lseek(file, 0, SEEK_SET);
    for (std::size_t count = 0; count < writes; ++count) {
      require(::write(file, block.data(), block.size()) == std::ssize(block), "write");
    }
  }
  std::printf("%.6f\n", MPI_Wtime() - start);
  MPI_Finalize();
}
