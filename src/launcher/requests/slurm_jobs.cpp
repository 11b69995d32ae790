#include "launcher/requests/slurm_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "base/error_of.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/network/hello.hpp"
#include "launcher/process/process_table.hpp"
#include "launcher/requests/status_client.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/commands.hpp"
#include "launcher/slurm/job_step.hpp"
#include "os/other_process.hpp"

namespace ductile::launcher {
namespace {

/// Each Slurm job that is searched takes a job step, and Slurm may allow a user only some 30 requests at
/// once.
constexpr std::size_t most_visits = 24;

/// The mpiexec of `srun ./program` runs on the first node of its step.
void add_other_first_nodes(std::vector<AllocatedJob>& places) {
  SlurmCommand squeue({"squeue", "--noheader", "--me", "--all", "--steps", "--format=%i %N %j"});
  for (const std::string& line : split(squeue.finish(), "\n")) {
    const Words fields = split(line, " ");
    if (fields.size() < 3 || fields[2].starts_with("ductile-")) {
      continue;
    }
    const std::string id = fields[0].substr(0, fields[0].find('.'));
    const std::string node = expand_node_list(fields[1]).front();
    const auto job = std::ranges::find(places, id, &AllocatedJob::shown_id);
    const auto is_same = [&](const AllocatedJob& one) { return one.shown_id == id && one.node == node; };
    if (job != places.end() && std::ranges::none_of(places, is_same)) {
      places.push_back({{}, id, job->id, node});
    }
  }
}

/// The nodes of the user's running Slurm jobs on which an mpiexec may run, with no summary yet.
std::vector<AllocatedJob> list_allocations() {
  SlurmCommand squeue({"squeue", "--noheader", "--me", "--all", "--states=RUNNING", "--format=%i %A %B %N"});
  std::vector<AllocatedJob> found;
  for (const std::string& line : split(squeue.finish(), "\n")) {
    if (const Words fields = split(line, " "); fields.size() == 4) {
      // The host of a job without a batch script is the one on which it was asked for.
      const Words nodes = expand_node_list(fields[3]);
      found.push_back(
          {{}, fields[0], fields[1], std::ranges::count(nodes, fields[2]) != 0 ? fields[2] : nodes.front()});
    }
  }
  if (squeue.has_failed()) {
    fmt::print(stderr, "ductile: squeue has failed, so jobs in Slurm's allocations cannot be found\n");
  } else if (!found.empty()) {
    add_other_first_nodes(found);
  }
  return found;
}

Words command_beside(const AllocatedJob& job, const Words& words) {
  Words command =
      srun_command(job.shown_id.find('+') != std::string::npos ? job.shown_id : job.id, {job.node}, 0);
  // Where Slurm binds nothing, srun would say so.
  std::erase(command, "--cpu-bind=none");
  command.insert(command.end(), {"--immediate=10", "--quit-on-interrupt", path_of_ductile()});
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

std::vector<AllocatedJob> visit(std::vector<AllocatedJob> allocations) {
  std::list<SlurmCommand> visits;
  for (const AllocatedJob& allocation : allocations) {
    visits.emplace_back(command_beside(allocation, {"allocated"}));
  }
  std::vector<AllocatedJob> jobs;
  for (AllocatedJob& job : allocations) {
    std::vector<JobSummary> summaries;
    if (error_of([&] { summaries = decode_message<std::vector<JobSummary>>(visits.front().finish()); })) {
      fmt::print(stderr, "ductile: srun cannot run {} on {} in the Slurm job {}\n", path_of_ductile(),
                 job.node, job.shown_id);
    }
    visits.pop_front();
    for (const JobSummary& summary : summaries) {
      jobs.emplace_back(job).summary = summary;
    }
  }
  return jobs;
}

}  // namespace

std::vector<AllocatedJob> list_allocated_jobs() {
  std::vector<AllocatedJob> allocations = list_allocations();
  if (allocations.size() > most_visits) {
    fmt::print(stderr, "ductile: only {} of your {} running Slurm jobs are looked into\n", most_visits,
               allocations.size());
    allocations.resize(most_visits);
  }
  return visit(std::move(allocations));
}

std::optional<AllocatedJob> find_allocated_job(const std::string& name_or_id) {
  std::vector<AllocatedJob> allocations = list_allocations();
  std::vector<AllocatedJob> named = allocations;
  std::erase_if(named, [&](const AllocatedJob& one) {
    return one.shown_id != name_or_id && one.shown_id != name_or_id + "+0";
  });
  if (named.empty() && allocations.size() > most_visits) {
    fail(ErrorClass::other,
         "no job named '{}' runs on this host, and {} Slurm jobs are too many to search; give Slurm's id",
         name_or_id, allocations.size());
  }
  std::vector<AllocatedJob> jobs = visit(named.empty() ? allocations : named);
  Words choices;
  std::erase_if(jobs,
                [&](const AllocatedJob& job) { return named.empty() && job.summary.name != name_or_id; });
  for (const AllocatedJob& job : jobs) {
    choices.push_back(fmt::format("{} in {}", job.summary.name, job.shown_id));
  }
  if (jobs.size() > 1) {
    fail(ErrorClass::other, "'{}' may mean {}; give the name or id that only one has", name_or_id,
         fmt::join(choices, " or "));
  }
  if (jobs.empty() && !named.empty()) {
    fail(ErrorClass::other, "the Slurm job {} runs no mpiexec on {}", name_or_id, named.front().node);
  }
  return jobs.empty() ? std::nullopt : std::optional(jobs.front());
}

void run_beside(const AllocatedJob& job, const Words& words) {
  become_slurm_command(command_beside(job, words));
}

int print_jobs_of_own_allocation() {
  const std::string setting = "SLURM_JOB_ID=" + slurm_variable("SLURM_JOB_ID");
  std::vector<JobSummary> jobs = ask_all_jobs();
  std::erase_if(jobs, [&](const JobSummary& job) { return !os::was_started_with(job.pid, setting); });
  const std::vector<std::byte> bytes = wire::encode(jobs);
  print({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  return 0;
}

}  // namespace ductile::launcher
