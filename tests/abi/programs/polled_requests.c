/* MPICH's generalized requests that only waiting and testing advance. */
#include <mpi.h>

#include "expect.h"

struct work {
  MPI_Request request;
  int steps_left;
  int is_freed;
};

static int query(void* work, MPI_Status* status) {
  return MPI_Status_set_elements(status, MPI_BYTE, ((struct work*)work)->steps_left + 5);
}

static int release(void* work) {
  ((struct work*)work)->is_freed = 1;
  return MPI_SUCCESS;
}

static int cancel(void* work, int is_complete) {
  (void)work, (void)is_complete;
  return MPI_SUCCESS;
}

static int step(void* state, MPI_Status* status) {
  struct work* work = state;
  (void)status;
  return --work->steps_left == 0 ? MPI_Grequest_complete(work->request) : MPI_SUCCESS;
}

static int finish(int count, void** works, double timeout, MPI_Status* status) {
  (void)timeout;
  EXPECT(count == 1);
  ((struct work*)works[0])->steps_left = 1;
  return step(works[0], status);
}

int main(void) {
  struct work first = {MPI_REQUEST_NULL, 100000, 0}, second = first, third = {MPI_REQUEST_NULL, 2, 0};
  MPIX_Grequest_class kind;
  MPI_Request both[2];
  MPI_Status statuses[2];
  int flag, count;
  MPI_Init(NULL, NULL);
  MPIX_Grequest_class_create(query, release, cancel, step, finish, &kind);
  MPIX_Grequest_class_allocate(kind, &first, &first.request);
  MPIX_Grequest_start(query, release, cancel, NULL, finish, &second, &second.request);
  both[0] = first.request;
  both[1] = second.request;
  MPI_Waitall(2, both, statuses);
  MPI_Get_count(&statuses[0], MPI_BYTE, &count);
  EXPECT(first.is_freed && second.is_freed && count == 5);

  MPIX_Grequest_class_allocate(kind, &third, &third.request);
  MPI_Test(&third.request, &flag, MPI_STATUS_IGNORE);
  EXPECT(!flag);
  MPI_Test(&third.request, &flag, MPI_STATUS_IGNORE);
  EXPECT(flag && third.is_freed);
  MPI_Finalize();
  return puts("done") < 0;
}
