#include "mpi/request/hooked.hpp"

#include "mpi/request/request_pool.hpp"
#include "mpi/request/request_table.hpp"

namespace ductile::mpi {
namespace {

class HookedRequest final : public Request {
 public:
  HookedRequest(HandleOf<Request> handle, Request& inner, const RequestHooks& hooks)
      : Request(inner.scope().get()), handle_(handle), inner_(inner), hooks_(hooks) {
    if (inner.spanned_endpoints() != nullptr) {
      span(*inner.spanned_endpoints());
    }
  }

  ~HookedRequest() override {
    // A rollback destroys all requests, in any order.
    if (the_requests->find(handle_.value) != nullptr) {
      inner_.pool().destroy(inner_);
    }
    hooks_.release(hooks_.state);
  }

  void launch() override {
    if (inner_.is_persistent()) {
      hooks_.before_start(hooks_.state);
      inner_.launch();
      inner_.is_active = true;
    }
  }

  void report(Status& status) override {
    is_reported_ = true;
    then_hook([&] { inner_.report(status); });
  }

  void conclude() override {
    then_hook([&] { inner_.conclude(); });
    inner_.is_active = inner_.is_shared();
    is_reported_ = false;
  }

  bool is_complete() const override { return inner_.is_complete(); }
  bool is_stalled() const override { return inner_.is_stalled(); }
  bool is_lost() const override { return inner_.is_lost(); }
  void cancel() override { inner_.cancel(); }
  messaging::Awaited awaited() const override { return inner_.awaited(); }
  bool is_owed_to_peers() const override { return inner_.is_owed_to_peers(); }

 private:
  /// Runs the step and then the completion hook, even if the step throws, since a failed request may have
  /// outputs. A request that the program has freed gets no hook, since its variables may be gone.
  template <class Step>
  void then_hook(Step step) {
    const auto hook = [&] {
      if (is_reported_) {
        hooks_.after_completion(hooks_.state);
      }
    };
    try {
      step();
    } catch (const Error&) {
      hook();
      throw;
    }
    hook();
  }

  HandleOf<Request> handle_;
  Request& inner_;
  RequestHooks hooks_;
  bool is_reported_ = false;
};

}  // namespace

HandleOf<Request> hook_request(HandleOf<Request> request, const RequestHooks& hooks) {
  Request& inner = resolve(request, "request");
  const Persistence persistence = inner.is_persistent() ? Persistence::persistent : Persistence::once;
  return inner.pool().submit<HookedRequest>(persistence, request, inner, hooks);
}

}  // namespace ductile::mpi
