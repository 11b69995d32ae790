#pragma once

// A rank's *tree* is the process that was started for it, all descendants of that, and the orphans that they
// have left.

#include <map>
#include <optional>
#include <vector>

#include "image/restore/planner.hpp"
#include "image/staging.hpp"
#include "launcher/agent/rank_processes.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {

struct TreeProcess {
  ProcessEntry entry;
  image::TreePlace place;
  /// Whether the process is the MPI program, and whether it is an ancestor of the MPI program.
  bool is_rank = false;
  bool is_around_rank = false;
};

/// A parent comes before its children. Processes that have ended are left out.
using RankTree = std::vector<TreeProcess>;

/// The trees of the connected ranks. They are complete only if no process starts or ends meanwhile.
std::map<ProcessId, RankTree> list_rank_trees(const RankLinks& links, const RankProcesses& processes);

/// Has a process flip a status flag of one of its descriptors.
using FlagFlipper = FunctionRef<void(pid_t process, int descriptor)>;

/// For each of the tree's processes, which must be parked, what it has to know of the others' descriptors.
std::vector<std::vector<image::TreeFile>> describe_tree_files(const RankTree& tree, FlagFlipper flip);

}  // namespace ductile::launcher
