#include "harness.hpp"
#include "support.hpp"

using namespace conformance;

namespace {

constexpr int inbox_size = 3;

/// Three receives from the rank itself, by tag, so that a case decides when each completes.
struct Inbox {
  explicit Inbox(const World& in) : world(in) {
    for (int tag = 0; tag < inbox_size; ++tag) {
      OK(MPI_Irecv(&values[tag], 1, MPI_INT, world.rank, tag, world.comm, &requests[tag]));
    }
  }

  /// A synchronous send returns only when the receive is under way.
  void deliver(int tag) {
    const int value = 100 + tag;
    OK(MPI_Ssend(&value, 1, MPI_INT, world.rank, tag, world.comm));
    for (int is_done = 0; is_done == 0;) {
      OK(MPI_Request_get_status(requests[tag], &is_done, MPI_STATUS_IGNORE));
    }
  }

  const World& world;
  std::array<int, inbox_size> values{};
  std::array<MPI_Request, inbox_size> requests{};
  std::array<MPI_Status, inbox_size> statuses{};
};

bool was_cancelled(MPI_Request& request) {
  MPI_Status status;
  int flag = 0;
  OK(MPI_Wait(&request, &status));
  OK(MPI_Test_cancelled(&status, &flag));
  return flag != 0;
}

struct Job {
  int queries = 0;
  int frees = 0;
  int cancels = 0;
  int result = MPI_SUCCESS;

  MPI_Request start() {
    const auto query = [](void* job, MPI_Status* status) {
      ++static_cast<Job*>(job)->queries;
      MPI_Status_set_tag(status, 42);
      MPI_Status_set_elements(status, MPI_INT, 3);
      return static_cast<Job*>(job)->result;
    };
    const auto release = [](void* job) { return ++static_cast<Job*>(job)->frees, MPI_SUCCESS; };
    const auto cancel = [](void* job, int) { return ++static_cast<Job*>(job)->cancels, MPI_SUCCESS; };
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Grequest_start(query, release, cancel, this, &request));
    return request;
  }
};

}  // namespace

CASE(the_all_forms_take_all_or_nothing) {
  Inbox inbox(world);
  inbox.deliver(0);
  inbox.deliver(2);
  int flag = 1;
  OK(MPI_Testall(inbox_size, inbox.requests.data(), &flag, inbox.statuses.data()));
  CHECK(!flag && inbox.requests[0] != MPI_REQUEST_NULL);
  inbox.deliver(1);
  OK(MPI_Request_get_status_all(inbox_size, inbox.requests.data(), &flag, inbox.statuses.data()));
  CHECK(flag && inbox.requests[0] != MPI_REQUEST_NULL && inbox.statuses[2].MPI_TAG == 2);
  OK(MPI_Testall(inbox_size, inbox.requests.data(), &flag, MPI_STATUSES_IGNORE));
  CHECK(flag && inbox.requests[1] == MPI_REQUEST_NULL);
  CHECK_EQ(inbox.values, std::array{100, 101, 102});
}

CASE(the_any_forms_take_one) {
  Inbox inbox(world);
  int index = 0;
  int flag = 1;
  MPI_Status status;
  OK(MPI_Testany(inbox_size, inbox.requests.data(), &index, &flag, &status));
  CHECK(!flag && index == MPI_UNDEFINED);
  for (const int tag : {1, 2, 0}) {
    inbox.deliver(tag);
    OK(MPI_Request_get_status_any(inbox_size, inbox.requests.data(), &index, &flag, &status));
    CHECK(flag && index == tag);
    OK(MPI_Waitany(inbox_size, inbox.requests.data(), &index, &status));
    CHECK(index == tag && status.MPI_TAG == tag && inbox.requests[tag] == MPI_REQUEST_NULL);
  }
  OK(MPI_Testany(inbox_size, inbox.requests.data(), &index, &flag, &status));
  CHECK(flag && index == MPI_UNDEFINED && status.MPI_SOURCE == MPI_ANY_SOURCE &&
        status.MPI_TAG == MPI_ANY_TAG);
}

CASE(the_some_forms_take_all_that_are_complete) {
  Inbox inbox(world);
  int count = -1;
  std::array<int, inbox_size> indices{};
  OK(MPI_Testsome(inbox_size, inbox.requests.data(), &count, indices.data(), inbox.statuses.data()));
  CHECK_EQ(count, 0);
  inbox.deliver(2);
  inbox.deliver(1);
  OK(MPI_Request_get_status_some(inbox_size, inbox.requests.data(), &count, indices.data(),
                                 MPI_STATUSES_IGNORE));
  CHECK_EQ(count, 2);
  OK(MPI_Waitsome(inbox_size, inbox.requests.data(), &count, indices.data(), inbox.statuses.data()));
  CHECK(count == 2 && indices[0] == 1 && indices[1] == 2 && inbox.statuses[0].MPI_TAG == 1);
  inbox.deliver(0);
  OK(MPI_Waitsome(inbox_size, inbox.requests.data(), &count, indices.data(), MPI_STATUSES_IGNORE));
  OK(MPI_Waitsome(inbox_size, inbox.requests.data(), &count, indices.data(), MPI_STATUSES_IGNORE));
  CHECK_EQ(count, MPI_UNDEFINED);
}

CASE(a_failed_request_among_several_is_reported_in_its_status) {
  Inbox inbox(world);
  const std::array too_long{1, 2};
  inbox.deliver(0);
  OK(MPI_Send(too_long.data(), 2, MPI_INT, world.rank, 1, world.comm));
  inbox.deliver(2);
  FAILS(MPI_ERR_IN_STATUS, "request 1 failed",
        MPI_Waitall(inbox_size, inbox.requests.data(), inbox.statuses.data()));
  CHECK_EQ(inbox.statuses[0].MPI_ERROR, MPI_SUCCESS);
  CHECK_EQ(inbox.statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
  CHECK_EQ(inbox.statuses[2].MPI_ERROR, MPI_SUCCESS);
  CHECK_EQ(inbox.values, std::array{100, 1, 102});
}

CASE(persistent_requests_start_again_and_again) {
  std::vector<int> sent(large_length);
  std::vector<int> received(large_length);
  std::array<MPI_Request, 2> requests{};
  OK(MPI_Recv_init(received.data(), large_length, MPI_INT, MPI_ANY_SOURCE, 0, world.comm, &requests[0]));
  OK(MPI_Send_init(sent.data(), large_length, MPI_INT, world.next(), 0, world.comm, &requests[1]));
  OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  for (int round = 0; round < 4; ++round) {
    std::iota(sent.begin(), sent.end(), round);
    OK(MPI_Startall(2, requests.data()));
    FAILS(MPI_ERR_REQUEST, "still active", MPI_Start(&requests[0]));
    OK(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    CHECK_EQ(received, sent);
  }
  OK(MPI_Request_free(&requests[0]));
  OK(MPI_Request_free(&requests[1]));
}

CASE(a_cancelled_receive_leaves_the_message_to_the_next) {
  int value = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Recv_init(&value, 1, MPI_INT, world.rank, 0, world.comm, &request));
  OK(MPI_Start(&request));
  OK(MPI_Cancel(&request));
  CHECK(was_cancelled(request));
  OK(MPI_Start(&request));
  OK(MPI_Ssend(&world.rank, 1, MPI_INT, world.rank, 0, world.comm));
  OK(MPI_Cancel(&request));
  CHECK(!was_cancelled(request));
  CHECK_EQ(value, world.rank);
  OK(MPI_Request_free(&request));
}

CASE(a_send_is_either_cancelled_or_received) {
  for (const int length : {1, large_length}) {
    std::vector<int> data(length);
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Isend(data.data(), length, MPI_INT, world.next(), length, world.comm, &request));
    OK(MPI_Cancel(&request));
    int cancelled = was_cancelled(request) ? 1 : 0;
    CHECK(cancelled || length == 1);
    OK(MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, world.next(), 0, world.previous(), 0, world.comm,
                            MPI_STATUS_IGNORE));
    int found = 0;
    OK(MPI_Iprobe(world.previous(), length, world.comm, &found, MPI_STATUS_IGNORE));
    CHECK(found != cancelled);
    if (found != 0) {
      OK(MPI_Recv(data.data(), length, MPI_INT, world.previous(), length, world.comm, MPI_STATUS_IGNORE));
    }
  }
}

CASE(a_send_to_oneself_is_cancelled_at_once) {
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Issend(&world.rank, 1, MPI_INT, world.rank, 0, world.comm, &request));
  OK(MPI_Cancel(&request));
  int is_complete = 0;
  OK(MPI_Request_get_status(request, &is_complete, MPI_STATUS_IGNORE));
  CHECK(is_complete && was_cancelled(request));
}

CASE(a_freed_send_is_still_delivered) {
  constexpr int messages = 50;
  const auto data = counting_from(world.rank, 20000);
  for (int index = 0; index < messages; ++index) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Isend(data.data(), 20000, MPI_INT, world.next(), 0, world.comm, &request));
    MPI_Request stale = request;
    OK(MPI_Request_free(&request));
    FAILS(MPI_ERR_REQUEST, "freed", MPI_Wait(&stale, MPI_STATUS_IGNORE));
  }
  std::vector<int> received(20000);
  for (int index = 0; index < messages; ++index) {
    OK(MPI_Recv(received.data(), 20000, MPI_INT, world.previous(), 0, world.comm, MPI_STATUS_IGNORE));
    CHECK_EQ(received, counting_from(world.previous(), 20000));
  }
  OK(MPI_Barrier(world.comm));
}

CASE(a_stale_request_names_no_new_one) {
  Inbox inbox(world);
  inbox.deliver(0);
  MPI_Request stale = inbox.requests[0];
  OK(MPI_Wait(&inbox.requests[0], MPI_STATUS_IGNORE));
  OK(MPI_Irecv(&inbox.values[0], 1, MPI_INT, world.rank, 0, world.comm, &inbox.requests[0]));
  FAILS(MPI_ERR_REQUEST, "MPI_Wait: request is 0x", MPI_Wait(&stale, MPI_STATUS_IGNORE));
  FAILS(MPI_ERR_REQUEST, "array_of_requests", MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE));
  FAILS(MPI_ERR_REQUEST, "not persistent", MPI_Start(&inbox.requests[0]));
  FAILS(MPI_ERR_COUNT, "count is -1", MPI_Waitall(-1, &stale, MPI_STATUSES_IGNORE));
  for (MPI_Request& request : inbox.requests) {
    OK(MPI_Cancel(&request));
    CHECK(was_cancelled(request));
  }
}

CASE(a_generalized_request_calls_back_at_the_right_moments) {
  Job job;
  MPI_Request request = job.start();
  int flag = 1;
  MPI_Status status;
  OK(MPI_Test(&request, &flag, &status));
  OK(MPI_Cancel(&request));
  CHECK(!flag && job.queries == 0 && job.cancels == 1);
  OK(MPI_Grequest_complete(request));
  OK(MPI_Request_get_status(request, &flag, &status));
  CHECK(flag && job.queries == 1 && job.frees == 0);
  OK(MPI_Wait(&request, &status));
  int count = 0;
  OK(MPI_Get_count(&status, MPI_INT, &count));
  CHECK(job.frees == 1 && status.MPI_TAG == 42 && count == 3);
}

CASE(a_freed_generalized_request_ends_when_it_is_completed) {
  Job job;
  MPI_Request request = job.start();
  MPI_Request kept = request;
  OK(MPI_Request_free(&request));
  CHECK_EQ(job.frees, 0);
  OK(MPI_Grequest_complete(kept));
  CHECK(job.frees == 1 && job.queries == 0);
}

CASE(a_generalized_request_fails_with_its_callback) {
  Job job{.result = MPI_ERR_IO};
  MPI_Request request = job.start();
  OK(MPI_Grequest_complete(request));
  FAILS(MPI_ERR_IO, "query function", MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(job.frees == 1 && request == MPI_REQUEST_NULL);
}
