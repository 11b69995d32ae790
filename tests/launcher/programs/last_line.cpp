// Prints a line in the way that its argument names, and is killed.
#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <string_view>

int main(int argc, char** argv) {
  const std::string_view way = argv[1];
  if (way == "chosen") {
    std::setvbuf(stdout, nullptr, _IOFBF, 0);
  }
  if (way == "iostream") {
    std::cout << "last line\n";
  } else {
    std::printf("last line\n");
  }
  MPI_Init(&argc, &argv);
  std::raise(SIGKILL);
}
