// What programs for other libraries rely on. The first argument chooses a case, and each rank prints "done".
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds) {
  if (!holds) {
    abort();
  }
}

static void return_errors(void) {
  char name[32];
  int length = sizeof name;
  int found = 0;
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &length, name, &found);
  require(found && strcmp(name, "mpi_errors_return") == 0);
  require(MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD) == MPI_ERR_RANK);
  require(MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_SELF) == MPI_ERR_RANK);
  MPI_Comm_get_parent(&parent);
  require(parent == MPI_COMM_NULL || MPI_Send(NULL, 0, MPI_INT, 99, 0, parent) == MPI_ERR_RANK);
}

static void spawn_with_handler(char* program) {
  char* arguments[] = {"return", NULL};
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_initial_errhandler", "MPI_ERRORS_RETURN");
  MPI_Comm_spawn(program, arguments, 1, info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
  MPI_Info_free(&info);
}

static void share_a_window(int rank) {
  int* cell = NULL;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_allocate_shared(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
  *cell = 10 + rank;
  MPI_Win_fence(0, win);
  require(cell[-rank] == 10);
  MPI_Win_free(&win);
}

static void disconnect_after_a_stray_reduction(int rank) {
  int sum = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  if (rank == 1) {
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, comm);
  }
  MPI_Comm_disconnect(&comm);
}

int main(int argc, char** argv) {
  int rank = 0;
  require(strcmp(argv[1], "return") != 0 || MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "return") == 0) {
    return_errors();
  } else if (strcmp(argv[1], "spawn") == 0) {
    spawn_with_handler(argv[0]);
  } else if (strcmp(argv[1], "window") == 0) {
    share_a_window(rank);
  } else {
    disconnect_after_a_stray_reduction(rank);
  }
  puts("done");
  return MPI_Finalize();
}
