#pragma once

#include "base/pinned.hpp"
#include "messaging/endpoint.hpp"

namespace ductile::messaging {

/// Holds an endpoint's lock. A thread holds it briefly, never while it waits, and for one endpoint at a time.
class Access : Pinned {
 public:
  enum class Purpose {
    /// A call of the program that communicates. It throws if the endpoint has failed.
    call,
    /// Making progress for such a call. It throws too.
    progress,
    /// Making progress on another lane than the call's own. The lane's ActivityMonitor does not count it.
    help,
    /// Local book-keeping, which works on a failed endpoint too.
    upkeep,
  };

  explicit Access(Endpoint& endpoint, Purpose purpose = Purpose::call) : endpoint_(endpoint) {
    endpoint.hold_ = &enter(endpoint, purpose);
    if (purpose == Purpose::call || purpose == Purpose::progress) {
      endpoint.activity_.note_entry();
    }
  }

  ~Access() { BiasedLock::unlock(*endpoint_.hold_); }

  Endpoint* operator->() const { return &endpoint_; }

  /// Runs the program's code from within a task, with the thread's access given up meanwhile.
  template <class Callback>
  static void run_outside(Endpoint& endpoint, Callback callback) {
    BiasedLock::unlock(*endpoint.hold_);
    try {
      callback();
    } catch (...) {
      endpoint.hold_ = &enter(endpoint, Purpose::upkeep);
      throw;
    }
    return_inside(endpoint);
  }

 private:
  static BiasedLock::Hold& enter(Endpoint& endpoint, Purpose purpose) {
    BiasedLock::Hold* hold = endpoint.lock_.try_lock_as_owner();
    return hold != nullptr ? *hold : enter_slowly(endpoint, purpose);
  }

  static BiasedLock::Hold& enter_slowly(Endpoint& endpoint, Purpose purpose);
  static void return_inside(Endpoint& endpoint);

  Endpoint& endpoint_;
};

}  // namespace ductile::messaging
