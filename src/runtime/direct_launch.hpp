#pragma once

// The library's part in a job that another launcher has started. control/protocol/tasks.hpp explains it.

namespace ductile::runtime {

/// Called as the library is loaded. It does not return if the process can become its task's stand-in.
void prepare_direct_launch();

/// If the process is part of a task, has a stand-in adopt it, and returns once it has the variables of a
/// rank.
void join_other_tasks();

/// Whether an adopted process is exiting, and so must outlive its agent.
bool is_waiting_for_other_tasks();

}  // namespace ductile::runtime
