#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Makes sure that no process outlives the job.
///
/// The launcher becomes the subreaper of its ranks' orphans, and kills all its descendants when this object
/// is destroyed. In case the launcher is killed, a watchdog process (ductile-keeper) waits for that in a
/// session of its own. It then kills the ranks' process groups, and whatever has the job's mark in its
/// environment.
class Reaper : Pinned {
 public:
  /// Makes a reaper that has no watchdog.
  Reaper();
  /// `mark` is a "NAME=value" that only this job's processes have. No other thread may exist yet.
  explicit Reaper(const std::string& mark);
  ~Reaper() { kill_descendants(); }

  /// Notes the process group that a rank leads now, or 0 for none.
  void note_group(ProcessId process, pid_t group);
  /// This child is to end by itself, and is never killed here. `ended` gets its wait status, unless a later
  /// call has replaced it.
  void exempt(pid_t pid, std::function<void(int)> ended = {}) { exempt_[pid] = std::move(ended); }
  /// The launcher has collected this child's status, so its pid may come to mean another process.
  void note_end(pid_t pid, int wait_status);
  /// Whether the launcher's child is a rank, or an orphan that one has left.
  bool is_of_job(pid_t child) const { return child != watchdog_ && !exempt_.contains(child); }
  std::vector<pid_t> list_job_children() const;
  std::vector<pid_t> list_exempt() const;
  /// Kills all the launcher's descendants and waits for their end. Nothing more may start then.
  void kill_descendants();

  /// Like `kill_descendants`, but the watchdog stays, since the job goes on.
  void kill_ranks();

 private:
  /// Children that are left alone: helper processes, those that cannot be killed, and those that the launcher
  /// inherited from the program that became it by exec.
  std::map<pid_t, std::function<void(int)>> exempt_;
  /// A memory file with each rank's process group, for the watchdog.
  os::Descriptor groups_;
  /// The watchdog acts when this pipe closes.
  os::Descriptor watchdog_pipe_;
  pid_t watchdog_ = 0;
};

}  // namespace ductile::launcher
