/* A QMPI tool that says what passes through it. NAME is its name, in quotes. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct state {
  int id;
  int barriers;
};

static void say(const struct state* own, const char* what) {
  printf("%s: %s%d %s\n", getenv("PMI_RANK"), NAME, own->id, what);
}

static void before_cleanup(void* own) {
  say(own, "before");
}

static void after_cleanup(void* own) {
  say(own, "after");
}

static struct state* state_of(QMPI_Context context, int id) {
  void* storage = NULL;
  QMPI_Get_tool_storage(context, id, &storage);
  return storage;
}

static int init(QMPI_Context context, int id, int* argc, char*** argv) {
  void (*next)(void) = NULL;
  int next_id = 0;
  QMPI_Get_function(id, MPI_INIT_T, &next, &next_id);
  /* This is before the inner tools register theirs, which must make no difference. */
  MPIX_Reinit_add_callbacks(before_cleanup, after_cleanup, state_of(context, id));
  const int code = ((QMPI_Init_t*)next)(context, next_id, argc, argv);
  say(state_of(context, id), "init");
  return code;
}

static int barrier(QMPI_Context context, int id, MPI_Comm comm) {
  void (*next)(void) = NULL;
  int next_id = 0;
  void* caller = NULL;
  Dl_info file;
  char text[256];
  QMPI_Get_function(id, MPI_BARRIER_T, &next, &next_id);
  QMPI_Get_calling_address(context, &caller);
  dladdr(caller, &file);
  snprintf(text, sizeof text, "barrier %d from %s", ++state_of(context, id)->barriers,
           basename(file.dli_fname));
  say(state_of(context, id), text);
  return ((QMPI_Barrier_t*)next)(context, next_id, comm);
}

static void initialize(int id) {
  struct state* own = calloc(1, sizeof *own);
  own->id = id;
  QMPI_Register_tool_storage(id, own);
  QMPI_Register_function(id, MPI_INIT_T, (void (*)(void))init);
  QMPI_Register_function(id, MPI_BARRIER_T, (void (*)(void))barrier);
  if (QMPI_Register_function(id, MPI_LAST_FUNC_T, (void (*)(void))barrier) != MPI_ERR_ARG) {
    abort();
  }
}

__attribute__((constructor)) static void offer(void) {
  QMPI_Register_tool_name(NAME, initialize);
}
