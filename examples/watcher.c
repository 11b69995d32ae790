/* A QMPI tool that counts each rank's calls of MPI_Allreduce. docs/guides/writing-tools.md explains it. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long* count_of(QMPI_Context context, int id) {
  void* count = NULL;
  QMPI_Get_tool_storage(context, id, &count);
  return count;
}

static int allreduce(QMPI_Context context, int id, const void* in, void* out, int count, MPI_Datatype type,
                     MPI_Op op, MPI_Comm comm) {
  void (*next)(void) = NULL;
  int next_id = 0;
  QMPI_Get_function(id, MPI_ALLREDUCE_T, &next, &next_id);
  ++*count_of(context, id);
  return ((QMPI_Allreduce_t*)next)(context, next_id, in, out, count, type, op, comm);
}

static int finalize(QMPI_Context context, int id) {
  void (*next)(void) = NULL;
  int next_id = 0;
  QMPI_Get_function(id, MPI_FINALIZE_T, &next, &next_id);
  fprintf(stderr, "watcher %d: %ld allreduces\n", id, *count_of(context, id));
  return ((QMPI_Finalize_t*)next)(context, next_id);
}

static void initialize(int id) {
  QMPI_Register_tool_storage(id, calloc(1, sizeof(long)));
  QMPI_Register_function(id, MPI_ALLREDUCE_T, (void (*)(void))allreduce);
  QMPI_Register_function(id, MPI_FINALIZE_T, (void (*)(void))finalize);
}

__attribute__((constructor)) static void offer(void) {
  QMPI_Register_tool_name("watcher", initialize);
}
