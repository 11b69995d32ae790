#pragma once

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "mpi/object/object.hpp"
#include "mpi/object/process_wide.hpp"
#include "runtime/job_event.hpp"

namespace ductile::mpi {

/// Counts the users of MPI in this process: the world model, and any number of sessions. The first of them
/// joins the job. Any thread may use it.
class Lifecycle : Pinned {
 public:
  /// The listener hears what happens to the job.
  explicit Lifecycle(runtime::JobEventListener& listener) : listener_(listener) {}

  void add_user();
  void remove_user();
  bool is_in_use() const { return users_ > 0; }
  /// Fails unless there is a user.
  void require_in_use() const;

 private:
  runtime::JobEventListener& listener_;
  std::mutex mutex_;
  std::atomic<int> users_{0};
};

/// The state that MPI_Init and MPI_Finalize keep.
struct WorldModel {
  enum class Phase { uninitialized, starting, running, finalized };

  std::atomic<Phase> phase{Phase::uninitialized};
  int thread_level = 0;
  std::thread::id main_thread;
  /// The intercommunicator to the processes that have spawned this one.
  Handle parent{};
  /// They outlive their handles, since requests may still point to them. Here a leak checker finds them.
  std::vector<const Object*> predefined_comms;
};

inline ProcessWide<Lifecycle> the_lifecycle;
inline ProcessWide<WorldModel> the_world_model;

}  // namespace ductile::mpi
