// Does what its arguments say, one after another. Each step is taken by one rank after another.
//
//   read=N    reads two bytes from descriptor N, and prints them or the error
//   input     the same with standard input, on rank 0
//   write=N   writes the rank and a count to descriptor N, and prints any error
//   map=PATH  maps that shared memory, which rank 0 creates
//   count     adds 1 to the number in that memory, and prints the sum
//   wait=NAME creates NAME.reached, and waits for the file NAME

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>

#include "scenario.hpp"

namespace {

using namespace scenario;

int* shared_number = nullptr;
int writes = 0;

const char* name_of_errno() {
  return errno == EBADF ? "EBADF" : std::strerror(errno);
}

void read_from(int descriptor) {
  std::array<char, 3> text{};
  const bool has_worked = ::read(descriptor, text.data(), 2) >= 0;
  std::printf("%d read %s\n", world_rank(), has_worked ? text.data() : name_of_errno());
}

void take_step(const std::string& verb, const std::string& object) {
  if (verb == "read") {
    read_from(std::stoi(object));
  } else if (verb == "input" && world_rank() == 0) {
    read_from(STDIN_FILENO);
  } else if (verb == "write" && ::dprintf(std::stoi(object), "%d.%d\n", world_rank(), writes++) < 0) {
    std::printf("%d write %s\n", world_rank(), name_of_errno());
  } else if (verb == "map") {
    const int file = ::open(object.c_str(), O_RDWR | O_CREAT, 0600);
    REQUIRE(::ftruncate(file, sizeof(int)) == 0);
    shared_number =
        static_cast<int*>(::mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    ::close(file);
  } else if (verb == "count") {
    std::printf("%d count %d\n", world_rank(), ++*shared_number);
  } else if (verb == "wait" && world_rank() == 0) {
    ::close(::creat((object + ".reached").c_str(), 0600));
    while (::access(object.c_str(), F_OK) != 0) {
      ::usleep(5000);
    }
  }
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int index = 1; index < argc; ++index) {
    const std::string step = argv[index];
    for (int turn = 0; turn < world_size(); ++turn) {
      MPI_Barrier(MPI_COMM_WORLD);
      if (turn == world_rank()) {
        take_step(step.substr(0, step.find('=')), step.substr(step.find('=') + 1));
      }
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
