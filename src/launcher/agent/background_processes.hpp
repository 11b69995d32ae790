#pragma once

#include <vector>

#include "launcher/process/helper_process.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {

/// The processes that a host's ranks have left running when they ended well. One may still be writing their
/// results, as in `./solver > >(gzip >out)`, and another may be a monitor that never ends. So they are waited
/// for while they are busy, and for a few seconds more, or for minutes if they have a network connection.
class BackgroundProcesses : Pinned {
 public:
  /// These are called from the event loop.
  struct Handlers {
    std::function<void(const std::string&)> tell_user;
    Callback wait_has_ended;
  };

  BackgroundProcesses(const SpawnContext& spawn_context, Handlers handlers);

  /// Begins a wait, and returns true, if there are any. No rank may be running.
  bool await();
  void cut_short();

 private:
  std::vector<ProcessEntry> list() const;
  void look();

  Reaper& reaper_;
  Handlers handlers_;
  Timer timer_;
  bool is_cut_short_ = false;
  bool has_told_user_ = false;
  /// Of the present round of looks.
  int looks_ = 0;
  int busy_looks_ = 0;
  int idle_rounds_ = 0;
};

}  // namespace ductile::launcher
