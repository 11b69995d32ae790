/* Uses what is particular to Open MPI's ABI. Every rank prints "done". */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
/* Open MPI's own needs mpi.h first. */
#include <mpi-ext.h>

#include "expect.h"

/* A predefined handle is a constant of the linker. */
static const MPI_Datatype types[] = {MPI_INT, MPI_DOUBLE};

static void add(void* in, void* inout, int* count, MPI_Datatype* type) {
  EXPECT(*type == MPI_INT && *count == 1);
  *(int*)inout += *(int*)in;
}

static void use_handles(void) {
  MPI_Comm copy;
  MPI_Op op;
  int keyval, found, value = 1, *kept;
  EXPECT(MPI_Comm_c2f(MPI_COMM_WORLD) == 0 && MPI_Type_f2c(46) == types[1] && MPI_Op_c2f(MPI_SUM) == 3);
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
  MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &value);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_get_attr(MPI_Comm_f2c(MPI_Comm_c2f(copy)), keyval, &kept, &found);
  EXPECT(found && kept == &value);
  MPI_Op_create(add, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, types[0], op, copy);
  MPI_Comm_free(&copy);
  EXPECT(value == 2 && copy == MPI_COMM_NULL);
  MPI_Comm_split_type(MPI_COMM_WORLD, OMPI_COMM_TYPE_HOST, 0, MPI_INFO_NULL, &copy);
  MPI_Comm_size(copy, &value);
  EXPECT(value == 2);
}

static void use_constants(int rank) {
  MPI_Status status;
  MPI_Comm graph;
  MPI_Win win;
  int other = 1 - rank, count, sources, destinations, is_weighted, *cell, added;
  MPI_Sendrecv_replace(&rank, 1, MPI_INT, other, 7, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  EXPECT(status.MPI_SOURCE == other && status.MPI_TAG == 7 && status._ucount == sizeof rank);
  MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
  EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &other, MPI_UNWEIGHTED, 1, &other, MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &graph);
  MPI_Dist_graph_neighbors_count(graph, &sources, &destinations, &is_weighted);
  EXPECT(!is_weighted);
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  MPI_Put(&rank, 1, MPI_INT, other, 0, 1, MPI_INT, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  EXPECT(*cell == 1 - rank);
  MPI_Win_free(&win);
  /* More classes than lie between MPI_ERR_LASTCODE and those of the extensions. */
  for (count = 0; count < 30; ++count) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_Add_error_class(&added);
    MPI_Add_error_string(added, "own");
    MPI_Error_string(added, text, &sources);
    EXPECT(added > MPI_ERR_LASTCODE && strcmp(text, "own") == 0);
  }
}

int main(int argc, char** argv) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int rank, length;
  MPI_Init(&argc, &argv);
  MPI_Get_library_version(version, &length);
  EXPECT(strncmp(version, "Ductile", 7) == 0 && MPIX_Query_cuda_support() == 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  use_handles();
  use_constants(rank);
  MPI_Finalize();
  return puts("done") < 0;
}
