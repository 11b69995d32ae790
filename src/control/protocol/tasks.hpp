#pragma once

// Direct launch: another launcher, such as srun, starts one *task* for each rank. Each task gets a
// *stand-in*, a process of `ductile`. The stand-ins find each other through the launcher's PMI, and start
// mpiexec and its agents.
//
// A program that is its task's first process, and is linked with MPI, becomes the stand-in before main:
//
//   ductile task -- PROGRAM [ARGUMENT]...
//
// Any other has done work that must not be done again. In MPI_Init it starts a stand-in that adopts it, with
// the descriptors below:
//
//   ductile adopt-task PROGRAM [ARGUMENT]...

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ductile::control {

/// The value of PMI_FD in a process that is to use no PMI. No descriptor has this number.
inline constexpr const char* closed_pmi = "2147483647";

enum class PmiKind : std::uint8_t { none, pmi1, pmix };

/// What the launcher of this process offers.
PmiKind find_pmi();
/// The number of tasks, if the launcher's variables tell it.
std::optional<long> find_task_count();
/// Fails if a launcher has started several tasks and offers no PMI, since each would take itself for the job.
void refuse_tasks_without_pmi();

/// Whether no script or other program of the task stands between the launcher and this process.
bool is_first_process_of_task();
/// The nearest ancestor that is `agent`, or else belongs to no task or rank. All ranks of the host descend
/// from it.
pid_t find_ancestor_of_ranks(pid_t agent);

namespace task_adoption {
/// A packet socket, for the messages below.
inline constexpr int program = 3;
/// What PMI_FD has named, if it is set.
inline constexpr int pmi = 4;
}  // namespace task_adoption

/// The process is to change its environment so, and is then a rank like any other.
struct TaskAdmitted {
  std::map<std::string, std::string> set;
  std::vector<std::string> unset;
};

/// From the process as it exits, with its status. The stand-in answers with the job's, once that has ended.
/// The launcher would kill the job's other processes on a host where all tasks have ended.
struct TaskExit {
  std::int32_t status = 0;
};

using ToAdoptedTask = std::variant<TaskAdmitted, TaskExit>;

}  // namespace ductile::control
