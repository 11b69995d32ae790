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
    /// A call that also waits for ranks outside the communicator, such as MPI_Intercomm_create. Another
    /// thread must not wait for its turn behind such a call, since that could deadlock.
    joining,
    /// One of ULFM's collectives. It is ordered only among those, and may begin while a failed collective is
    /// still returning.
    agreeing,
  };

  explicit CollectiveCall(Comm& comm, Kind kind = Kind::collective)
      : caller_(kind == Kind::agreeing ? &comm.calling_threads().agreeing
                                       : &comm.calling_threads().collective) {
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
    if (comm.provenance().is_concurrent) {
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

  /// The communicator's record of the calling thread, which the destructor clears. Null if this call has not
  /// set it.
  std::atomic<const void*>* caller_;
};

}  // namespace ductile::mpi
