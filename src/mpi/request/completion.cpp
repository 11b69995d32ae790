#include "mpi/request/completion.hpp"

#include <optional>

#include "mpi/binding/rollback.hpp"
#include "mpi/request/request_array.hpp"

namespace ductile::mpi {
namespace {

/// MPI_Wait*, MPI_Test* and MPI_Request_get_status* differ only in this.
enum class CompletionMode {
  wait,
  test,
  /// Tests, and leaves the request as it is.
  peek,
};

/// For a call that has no active request. After a failure that may be because none could be started.
void require_no_failure() {
  if (the_rollback->has_failure()) {
    fail(ErrorClass::proc_failed, "a process has failed; call MPIX_Test_failure to recover");
  }
}

/// A wait cannot sleep while any of its requests needs polling.
template <class Requests>
[[gnu::cold, gnu::noinline]] void poll_while_needed(CompletionMode mode, Requests& requests,
                                                    messaging::Endpoints endpoints,
                                                    FunctionRef<bool()> is_done) {
  const bool waits = mode == CompletionMode::wait;
  while (!(waits && is_done()) && requests.poll(waits) && waits) {
    messaging::test_once(endpoints, is_done);
  }
}

/// `requests` is a Request or a RequestArray.
template <class Requests>
bool await(CompletionMode mode, Requests& requests, messaging::Endpoints endpoints,
           FunctionRef<bool()> is_done) {
  if (Request::may_need_polling.load(std::memory_order_relaxed)) [[unlikely]] {
    poll_while_needed(mode, requests, endpoints, is_done);
  }
  if (mode != CompletionMode::wait) {
    return messaging::test_once(endpoints, is_done, [&] { return requests.awaited(); });
  }
  if (!is_done()) {
    messaging::wait_until(endpoints, is_done, [&] { return requests.awaited(); });
  }
  return true;
}

/// Takes the results of complete requests, and keeps the first failure for when all have been taken.
class ResultCollector {
 public:
  explicit ResultCollector(CompletionMode mode) : mode_(mode) {}

  /// It returns whether the request is gone.
  bool take(Request& request, Status& status) {
    if (request.is_shared()) {
      return mode_ != CompletionMode::peek;
    }
    attempt(request, status, [&] { request.report(status); });
    if (mode_ == CompletionMode::peek) {
      return false;
    }
    attempt(request, status, [&] { request.conclude(); });
    request.is_active = false;
    if (request.is_persistent()) {
      return false;
    }
    request.pool().destroy(request);
    return true;
  }

  /// For a request that a failure holds up. It stays as it is.
  Status note_stalled(const Request& request, int index) {
    Status status;
    failed_index_ = failed_index_.value_or(index);
    attempt(request, status, [] {
      fail(ErrorClass::proc_failed_pending,
           "a process that could send to MPI_ANY_SOURCE has failed; acknowledge that to go on waiting");
    });
    return status;
  }

  Status take(const RequestArray& requests, int index, bool is_known_complete) {
    Status status;
    Request* request = requests.active(index);
    if (request != nullptr && !is_known_complete && !request->is_complete()) {
      return note_stalled(*request, index);
    }
    if (request != nullptr && take(*request, status)) {
      requests.handles().set(index, {});
    }
    if (status.error != ErrorClass::success && !failed_index_) {
      failed_index_ = index;
    }
    return status;
  }

  void throw_failure() const {
    if (failure_) [[unlikely]] {
      throw ScopedError(*failure_);
    }
  }

  void throw_failure_in_status() const {
    if (failure_) [[unlikely]] {
      const std::string message = fmt::format("request {} failed: {}", *failed_index_, failure_->what());
      throw ScopedError({ErrorClass::in_status, message}, failure_->scope(), failure_->error_class());
    }
  }

 private:
  template <class Step>
  void attempt(const Request& request, Status& status, Step step) {
    try {
      step();
    } catch (const Error& error) {
      status.error = error.error_class();
      if (!failure_) {
        failure_.emplace(error, request.scope());
      }
    }
  }

  CompletionMode mode_;
  std::optional<ScopedError> failure_;
  std::optional<int> failed_index_;
};

/// Here and below, the outputs are set before a request's failure is thrown.
inline void complete_one(CompletionMode mode, HandleOf<Request>& handle, bool& flag, StatusSink sink) {
  Request* request = handle.is_null() ? nullptr : &resolve(handle, "request");
  if (request == nullptr || !request->is_active) {
    require_no_failure();
    flag = true;
    sink.set_with_error(0, {});
    return;
  }
  // A failed endpoint fails the call, even if the request was complete.
  require_working(request->pool().endpoint());
  const auto is_over = [&] { return (flag = request->is_complete()) || request->is_stalled(); };
  if (!await(mode, *request, request->pool().endpoints_of(*request), is_over)) {
    return;
  }
  ResultCollector results(mode);
  Status status;
  if (!flag) [[unlikely]] {
    status = results.note_stalled(*request, 0);
  } else if (results.take(*request, status)) {
    handle = {};
  }
  sink.set(status);
  results.throw_failure();
}

/// After a failure or revocation has ended or stalled a request: reports that, takes what is complete, and
/// leaves the rest pending.
[[gnu::noinline]] void end_early(CompletionMode mode, const RequestArray& requests, int lost_or_stalled,
                                 StatusSink statuses) {
  ResultCollector results(mode);
  for (int index = 0; index < requests.size(); ++index) {
    const Request* request = requests.active(index);
    Status status{.error = ErrorClass::pending};
    if (index == lost_or_stalled && !request->is_lost()) {
      status = results.note_stalled(*request, index);
    } else if (request == nullptr || request->is_complete() || request->is_stalled()) {
      status = results.take(requests, index, false);
    }
    statuses.set_with_error(index, status);
  }
  results.throw_failure_in_status();
}

void complete_all(CompletionMode mode, const RequestArray& requests, bool& flag, StatusSink statuses) {
  if (!requests.has_active()) {
    require_no_failure();
  }
  int first_pending = 0;
  int lost_or_stalled = 0;
  const auto is_over = [&] {
    first_pending = requests.find_pending(first_pending);
    return first_pending == requests.size() ||
           (lost_or_stalled = requests.find_lost_or_stalled()) < requests.size();
  };
  if (!await(mode, requests, requests.endpoints(), is_over)) {
    return;
  }
  flag = first_pending == requests.size();
  if (!flag) [[unlikely]] {
    return end_early(mode, requests, lost_or_stalled, statuses);
  }
  ResultCollector results(mode);
  for (int index = 0; index < requests.size(); ++index) {
    statuses.set_with_error(index, results.take(requests, index, true));
  }
  results.throw_failure_in_status();
}

/// The index of the first complete request, or size() if there is none yet.
int await_any(CompletionMode mode, const RequestArray& requests) {
  int index = 0;
  const auto one_is_complete = [&] {
    index = requests.find_complete_or_stalled();
    return index < requests.size();
  };
  await(mode, requests, requests.endpoints(), one_is_complete);
  return index;
}

void complete_any(CompletionMode mode, const RequestArray& requests, int& index, bool& flag,
                  StatusSink sink) {
  index = constant::undefined;
  flag = !requests.has_active();
  if (flag) {
    require_no_failure();
    sink.set_with_error(0, {});
    return;
  }
  if (const int found = await_any(mode, requests); found < requests.size()) {
    index = found;
    ResultCollector results(mode);
    const Status status = results.take(requests, index, false);
    flag = status.error != ErrorClass::proc_failed_pending;
    sink.set(status);
    results.throw_failure();
  }
}

void complete_some(CompletionMode mode, const RequestArray& requests, int& outcount, std::span<int> indices,
                   StatusSink statuses) {
  if (!requests.has_active()) {
    outcount = constant::undefined;
    require_no_failure();
    return;
  }
  // Even a wait makes progress first, or a request that is always complete would starve the others.
  int index = await_any(CompletionMode::test, requests);
  if (index == requests.size() && mode == CompletionMode::wait) {
    index = await_any(mode, requests);
  }
  ResultCollector results(mode);
  for (outcount = 0; index < requests.size(); index = requests.find_complete_or_stalled(index + 1)) {
    statuses.set_with_error(outcount, results.take(requests, index, false));
    indices[outcount++] = index;
  }
  results.throw_failure_in_status();
}

}  // namespace

void wait(HandleOf<Request>& request, StatusSink status) {
  bool flag = false;
  complete_one(CompletionMode::wait, request, flag, status);
}

void test(HandleOf<Request>& request, bool& flag, StatusSink status) {
  complete_one(CompletionMode::test, request, flag, status);
}

void request_get_status(HandleOf<Request> request, bool& flag, StatusSink status) {
  complete_one(CompletionMode::peek, request, flag, status);
}

[[gnu::flatten]] void waitall(int count, Requests requests, StatusSink statuses) {
  bool flag = false;
  complete_all(CompletionMode::wait, {count, requests}, flag, statuses);
}

void testall(int count, Requests requests, bool& flag, StatusSink statuses) {
  complete_all(CompletionMode::test, {count, requests}, flag, statuses);
}

void request_get_status_all(int count, Requests requests, bool& flag, StatusSink statuses) {
  complete_all(CompletionMode::peek, {count, requests}, flag, statuses);
}

void waitany(int count, Requests requests, int& index, StatusSink status) {
  bool flag = false;
  complete_any(CompletionMode::wait, {count, requests}, index, flag, status);
}

void testany(int count, Requests requests, int& index, bool& flag, StatusSink status) {
  complete_any(CompletionMode::test, {count, requests}, index, flag, status);
}

void request_get_status_any(int count, Requests requests, int& index, bool& flag, StatusSink status) {
  complete_any(CompletionMode::peek, {count, requests}, index, flag, status);
}

void waitsome(int count, Requests requests, int& outcount, std::span<int> indices, StatusSink statuses) {
  complete_some(CompletionMode::wait, {count, requests}, outcount, indices, statuses);
}

void testsome(int count, Requests requests, int& outcount, std::span<int> indices, StatusSink statuses) {
  complete_some(CompletionMode::test, {count, requests}, outcount, indices, statuses);
}

void request_get_status_some(int count, Requests requests, int& outcount, std::span<int> indices,
                             StatusSink statuses) {
  complete_some(CompletionMode::peek, {count, requests}, outcount, indices, statuses);
}

}  // namespace ductile::mpi
