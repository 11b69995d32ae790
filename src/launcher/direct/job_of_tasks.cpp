#include "launcher/direct/job_of_tasks.hpp"

#include <filesystem>

#include "launcher/cluster/task_messages.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/direct/adopted_rank.hpp"
#include "launcher/job.hpp"
#include "launcher/options/command_line.hpp"

namespace ductile::launcher {
namespace {

TaskList receive_tasks(int root) {
  os::Descriptor socket(root);
  os::Packet packet;
  if (::fcntl(root, F_SETFD, FD_CLOEXEC) != 0 || os::receive_packet(socket, packet) != os::IoStatus::done) {
    fail_usage("`ductile run-tasks` is for a task's own use");
  }
  socket.release();
  return decode_file<TaskList>(packet.enclosed);
}

/// The first of the variables that need a rank to be started anew.
std::optional<std::string_view> find_need_to_restart(const Options& options) {
  const CheckpointSettings& checkpoints = options.checkpoints;
  if (options.limits.on_failure == control::OnFailure::restart) {
    return "DUCTILE_ON_FAILURE=restart";
  }
  return checkpoints.resumes    ? std::optional("DUCTILE_RESUME")
         : checkpoints.interval ? std::optional("DUCTILE_CHECKPOINT_EVERY")
         : checkpoints.signal   ? std::optional("DUCTILE_CHECKPOINT_ON")
                                : std::nullopt;
}

/// Consecutive tasks with one command are a program, and those on one host are a line of a host file.
void add_task(const Task& task, const Task* previous, const std::string& own_directory, Options& options) {
  if (previous == nullptr || previous->command != task.command || previous->directory != task.directory) {
    options.programs.push_back({.ranks = 0,
                                .command = task.command,
                                .directory = task.directory != own_directory ? task.directory : ""});
  }
  ++*options.programs.back().ranks;
  if (previous == nullptr || previous->host != task.host) {
    options.placement.hosts.push_back({.name = task.host, .slots = 0, .origin = "the launcher's tasks"});
    options.tasks->hosts.insert(task.host);
  }
  ++*options.placement.hosts.back().slots;
}

bool is_started_by_open_mpi() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr && std::getenv("PMIX_RANK") != nullptr;
}

Options plan_tasks(int root) {
  const TaskList list = receive_tasks(root);
  Options options = parse_flag_variables();
  options.tasks = {list.number, root};
  options.placement.bind_to = Level::host;
  options.placement.ignores_allocation = true;
  if (list.tasks.front().is_adopted) {
    options.input_rank.reset();
  }
  if (options.checkpoints.signal == SIGTERM && is_started_by_open_mpi()) {
    fail_usage(
        "DUCTILE_CHECKPOINT_ON=TERM cannot work under Open MPI's mpirun, which then drops the tasks' output "
        "and kills them; use USR1 or USR2");
  }
  const std::optional<std::string_view> need = find_need_to_restart(options);
  for (const Task* previous = nullptr; const Task& task : list.tasks) {
    if (task.is_adopted && need) {
      fail_usage("{} cannot work for rank {}: {}", *need, task.rank, adopted_rank_advice);
    }
    if (options.checkpoints.resumes && !task.overwritten_output.empty()) {
      fail_usage(
          "resuming by this line would empty '{}', to which rank {} prints; append with >>, or put `ductile "
          "task` "
          "before the script that opens it",
          task.overwritten_output, task.rank);
    }
    add_task(task, std::exchange(previous, &task), list.tasks.front().directory, options);
  }
  return options;
}

}  // namespace

int run_job_of_tasks(int root) {
  return run_job(find_origin(plan_tasks(root)));
}

}  // namespace ductile::launcher
