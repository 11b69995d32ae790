#pragma once

#include <atomic>
#include <thread>

#include "control/protocol/link_messages.hpp"
#include "runtime/endpoint_set.hpp"

namespace ductile::runtime {

class Process;

/// A process's side of the Reinit region: entering and leaving it together with the others, and hearing of
/// failures. The controller decides all three.
class ReinitRegion {
 public:
  /// What runs the program in the region.
  class Driver {
   public:
    /// The service thread calls it when a failure becomes known, and ever less often until the rollback.
    virtual void request_rollback() = 0;

   protected:
    ~Driver() = default;
  };

  explicit ReinitRegion(Process& process);

  /// The epoch in which the program is running, and its mpi://WORLD there.
  Epoch epoch() const { return epoch_; }
  const control::World& world() const { return world_; }

  /// Whether a process has failed, so that the program must roll back.
  bool has_failure() const { return newest_epoch_.load() != epoch_.load(); }

  /// Whether the controller has ever let this process into the region.
  bool has_opened() const { return opened_before_.load() != Epoch{}; }

  /// From now on the calling thread is the one that the other ranks wait for.
  void set_driver(Driver& driver);

  /// Each waits for all ranks, and returns false if a failure comes first.
  bool enter();
  bool leave();
  /// Has all ranks roll back, and waits until this one knows that it must.
  void declare_fault();

  /// Lets the endpoints communicate again, in the newest epoch. The program's old operations must be gone.
  void resume();

  // For the service thread.
  void on_opened(Epoch epoch);
  void on_closed();
  void on_failure(LockedEndpoints& locked, const control::RollBack& order);
  void request_rollback() const;
  std::thread::id awaited_thread() const { return awaited_thread_; }
  bool stands_at_entry() const { return stands_at_entry_; }

 private:
  bool ask_and_wait(const control::FromRank& request, FunctionRef<bool()> is_granted);

  Process& process_;
  std::atomic<Epoch> epoch_;
  std::atomic<Epoch> newest_epoch_;
  control::World world_;
  /// The endpoints' locks guard it.
  control::World newest_world_;
  /// One more than the last epoch in which the region was opened.
  std::atomic<Epoch> opened_before_{};
  std::atomic<bool> is_closed_{false};
  std::atomic<bool> stands_at_entry_{false};
  std::atomic<Driver*> driver_{nullptr};
  std::atomic<std::thread::id> awaited_thread_{std::this_thread::get_id()};
};

}  // namespace ductile::runtime
