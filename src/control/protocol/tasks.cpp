#include "control/protocol/tasks.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/variables.hpp"
#include "os/other_process.hpp"
#include "os/small_file.hpp"

namespace ductile::control {
namespace {

constexpr std::array rank_variables{"PMI_RANK", "PMI_ID", "PMIX_RANK"};

std::string_view text_of(const char* variable) {
  const char* text = Variable{variable}.value();
  return text != nullptr ? text : "";
}

/// 0 if there is none in this process's namespace.
pid_t parent_of(pid_t process) {
  const std::string status = os::read_small_file(fmt::format("/proc/{}/status", process)).value_or("");
  const std::size_t line = status.find("\nPPid:");
  return line != std::string::npos ? std::atoi(&status[line + 6]) : 0;
}

bool has_rank(pid_t process) {
  return std::ranges::any_of(rank_variables, [&](const char* name) {
    return os::was_started_with_prefix(process, fmt::format("{}=", name));
  });
}

}  // namespace

PmiKind find_pmi() {
  if (text_of("PMI_FD") == closed_pmi) {
    return PmiKind::none;
  }
  if (!text_of("PMI_FD").empty() || !text_of("PMI_PORT").empty()) {
    return PmiKind::pmi1;
  }
  return text_of("PMIX_NAMESPACE").empty() ? PmiKind::none : PmiKind::pmix;
}

std::optional<long> find_task_count() {
  // A launcher's daemons may be a Slurm step of another size.
  const std::string_view count = !text_of("PMI_FD").empty() ? text_of("PMI_SIZE")
                                 : text_of("PMIX_NAMESPACE").starts_with("slurm")
                                     ? text_of("SLURM_STEP_NUM_TASKS")
                                     : text_of("OMPI_COMM_WORLD_SIZE");
  return count.empty() ? std::nullopt : std::optional(std::atol(count.data()));
}

void refuse_tasks_without_pmi() {
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK"}) {
    // PMIx tells a process only its rank, so rank 0 cannot know. Any other rank ends the job by failing here.
    if (std::atol(text_of(name).data()) > (std::string_view(name) == "PMIX_RANK" ? 0 : 1)) {
      fail(ErrorClass::other,
           "this program was started by another launcher ({} is {}), which offers no PMI to join its tasks; "
           "use srun --mpi=pmi2 or --mpi=pmix, or Ductile's mpiexec",
           name, text_of(name));
    }
  }
}

bool is_first_process_of_task() {
  return std::ranges::any_of(
      std::array{"PMI_FD", "PMI_RANK", "PMI_ID", "PMIX_NAMESPACE"}, [&](const char* name) {
        return !text_of(name).empty() &&
               !os::was_started_with(::getppid(), fmt::format("{}={}", name, text_of(name)));
      });
}

pid_t find_ancestor_of_ranks(pid_t agent) {
  if (text_of("PMI_RANK").empty()) {
    return agent;
  }
  pid_t ancestor = ::getppid();
  while (ancestor > 1 && ancestor != agent && has_rank(ancestor)) {
    ancestor = parent_of(ancestor);
  }
  return ancestor > 1 ? ancestor : agent;
}

}  // namespace ductile::control
