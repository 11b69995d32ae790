// Ways for an MPI program to go. The first argument chooses one, and the last rank plays it.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char* scenario, const char* name) {
  return strcmp(scenario, name) == 0;
}

static void* volatile ballast;

static void fill_mebibytes(size_t count) {
  ballast = memset(malloc(count << 20), 1, count << 20);
}

static void misbehave(const char* scenario, const char* argument) {
  if (is(scenario, "abort")) {
    fputs("last words\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 42);
  } else if (is(scenario, "exit")) {
    _exit(atoi(argument));
  } else if (is(scenario, "kill")) {
    raise(SIGKILL);
  } else if (is(scenario, "write-far")) {
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_SELF, argument, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, (MPI_Offset)1 << 40, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  } else if (is(scenario, "system") && system(argument) != 0) {
    _exit(1);
  }
  if (is(scenario, "deadlock")) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  while (is(scenario, "stall")) {
    pause();
  }
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "";
  int rank = 0;
  int size = 0;
  if (is(scenario, "stall") && argc > 2) {
    fill_mebibytes(atoi(argv[2]));
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  int value = 0;
  if (rank == size - 1) {
    misbehave(scenario, argc > 2 ? argv[2] : "");
    value = size;
    for (int other = 0; other < rank; ++other) {
      MPI_Send(&value, 1, MPI_INT, other, 7, MPI_COMM_WORLD);
    }
  } else {
    MPI_Recv(&value, 1, MPI_INT, size - 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();

  if (is(scenario, "fail-late")) {
    if (rank == size - 1) {
      return 3;
    }
    usleep(200000);
  }
  printf("%d of %d\n", rank, value);
  return 0;
}
