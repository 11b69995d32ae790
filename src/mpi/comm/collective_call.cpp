#include "mpi/comm/collective_call.hpp"

#include <unistd.h>

#include "messaging/entry_handshake.hpp"

namespace ductile::mpi {

void CollectiveCall::enter_slowly(const Comm& comm, Kind kind) {
  if (kind == Kind::joining && is_alone(comm)) {
    caller_ = nullptr;
  } else if (caller_->load(std::memory_order_relaxed) == this_thread()) {
    // Either a callback has made this call within another, or a jump has skipped the end of an earlier one.
    caller_ = messaging::CallScope::depth() > 1 ? nullptr : caller_;
  } else if (is_alone(comm)) {
    while (!try_to_enter(comm)) {
      ::usleep(50);
    }
  } else {
    fail(ErrorClass::other,
         "another thread is in a collective call on the same communicator, window or file; order such calls, "
         "or give each thread a duplicate of its own");
  }
}

}  // namespace ductile::mpi
