#pragma once

#include "base/current_call.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// The calling thread is in a collective call on a communicator while this lives.
///
/// MPI leaves it to the program to order such calls, since the ranks could not agree on an order. So a second
/// thread gets an error. On a communicator of one rank any order will do, and it waits for its turn.
class CollectiveCall : Pinned {
 public:
  enum class Kind : std::uint8_t {
    collective,
    /// It also waits for ranks outside the communicator, so a thread cannot wait for its turn behind it.
    joining,
    /// It is ordered only among its like, and may begin while a failed collective is still returning.
    agreeing,
  };

  explicit CollectiveCall(Comm& comm, Kind kind = Kind::collective)
      : caller_(kind == Kind::agreeing ? &comm.callers().agreeing : &comm.callers().collective) {
    if ((kind == Kind::joining && is_alone(comm)) || !try_to_enter(comm)) [[unlikely]] {
      enter_slowly(comm, kind);
    }
  }

  ~CollectiveCall() {
    if (caller_ != nullptr) [[likely]] {
      caller_->store(nullptr, std::memory_order_release);
    }
  }

 private:
  static const void* this_thread() { return &current_call; }
  static bool is_alone(const Comm& comm) { return comm.size() == 1 && !comm.is_inter(); }

  bool try_to_enter(const Comm& comm) {
    const void* nobody = nullptr;
    if (comm.origin().is_concurrent) {
      return caller_->compare_exchange_strong(nobody, this_thread(), std::memory_order_acquire);
    }
    // A program that has promised one thread at a time pays for no atomic instruction.
    if (caller_->load(std::memory_order_acquire) != nobody) {
      return false;
    }
    caller_->store(this_thread(), std::memory_order_relaxed);
    return true;
  }

  [[gnu::cold]] void enter_slowly(const Comm& comm, Kind kind);

  /// Null if this call has nothing to give back.
  std::atomic<const void*>* caller_;
};

}  // namespace ductile::mpi
