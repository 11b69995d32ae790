#pragma once

#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {

/// The processes that a host's ranks have left running when they ended well. Such a process may still be
/// writing the results, as in `./solver > >(gzip >out)`, or may be a monitor that never ends. So the agent
/// waits while they are busy, and for a few seconds more, or for minutes if they have a network connection.
class BackgroundProcesses : Pinned {
 public:
  struct Handlers {
    /// Lists the orphans. The background processes are these and their descendants.
    std::function<std::vector<pid_t>()> list_orphans;
    std::function<void(const std::string&)> tell_user;
    Callback wait_has_ended;
  };

  BackgroundProcesses(EventLoop& loop, Handlers handlers);

  /// Begins a wait, and returns true, if there are any background processes. No rank may be running.
  bool await();
  void cut_short() { is_cut_short_ = true; }

 private:
  std::vector<ProcessEntry> list() const;
  void look();

  Handlers handlers_;
  Timer timer_;
  bool is_cut_short_ = false;
  bool has_told_user_ = false;
  /// How often the processes were looked at in this round, and how often one was busy.
  int looks_ = 0;
  int busy_looks_ = 0;
  int idle_rounds_ = 0;
};

}  // namespace ductile::launcher
