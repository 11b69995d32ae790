#include "launcher/plan/launch_plan.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "control/protocol/adoption.hpp"
#include "control/protocol/job_number.hpp"
#include "launcher/binding/binding.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/plan/host_table.hpp"
#include "launcher/process/own_process.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

PortableProgram make_portable(const Program& program, const Options& options) {
  std::error_code no_directory;
  const std::filesystem::path here = std::filesystem::current_path(no_directory);
  PortableProgram portable{program.command, here, here, program.search_path, program.environment};
  Environment inherited = environment_for_ranks();
  const std::string own_path = inherited.contains("PATH") ? inherited["PATH"] : "/bin:/usr/bin";
  if (const std::optional<Words>& names = program.inherited ? program.inherited : options.inherited) {
    std::erase_if(inherited,
                  [&](const auto& variable) { return std::ranges::count(*names, variable.first) == 0; });
  }
  Environment& environment = portable.environment;
  environment.insert(options.environment.begin(), options.environment.end());
  for (const auto& [name, value] : environment) {
    portable.stated_variables.push_back(name);
  }
  environment.merge(inherited);
  portable.search_path += ':' + (environment.contains("PATH") ? environment["PATH"] : own_path);
  if (!program.directory.empty()) {
    portable.directory = here / program.directory;
    const std::string resolved = std::filesystem::canonical(portable.directory, no_directory);
    environment["PWD"] = resolved.empty() ? portable.directory : resolved;
  }
  return portable;
}

std::pair<JobNumber, AgentSockets> open_own_sockets(control::NumberClaim claim) {
  AgentSockets sockets = AgentSockets::open();
  sockets.number_claim = std::move(claim.socket);
  return {claim.number, std::move(sockets)};
}

std::pair<JobNumber, AgentSockets> inherit_sockets(const Adoption& adoption) {
  const auto inherited = [](int number) {
    return os::Descriptor(::fcntl(number, F_SETFD, FD_CLOEXEC) == 0 ? number : -1);
  };
  AgentSockets sockets{adoption.agent_socket, inherited(control::adoption::agent_listener),
                       inherited(control::adoption::number_claim), first_process_of(adoption.number),
                       inherited(control::adoption::arena)};
  if (!sockets.listener || !sockets.adopted_arena) {
    fail_usage("--adopt is for the library's own use");
  }
  return {adoption.number, std::move(sockets)};
}

std::vector<control::Seat> count_seats(const Options& options, const HostTable& table) {
  const bool fills_slots = options.programs.size() == 1 || options.placement.ranks_per_part;
  std::vector<control::Seat> seats;
  for (std::uint32_t index = 0; index < options.programs.size(); ++index) {
    const std::optional<std::uint32_t>& stated = options.programs[index].ranks;
    const std::uint64_t ranks = stated ? *stated : fills_slots ? table.count_slots(index) : 1;
    if (seats.size() + ranks > max_ranks) {
      fail_usage("a job can have at most {} ranks", max_ranks);
    }
    seats.insert(seats.end(), ranks, {.program = index});
  }
  return seats;
}

/// Each rank opens the file for itself. A restart needs none, since its ranks have theirs open.
std::optional<InputFile> find_shared_input(const Options& options, bool is_needed) {
  std::optional<InputFile> file = options.shares_input ? describe_input_file(STDIN_FILENO) : std::nullopt;
  std::error_code no_name;
  if (options.shares_input && is_needed && !file &&
      std::filesystem::read_symlink("/proc/self/fd/0", no_name) != "/dev/null") {
    fail_usage(
        "--stdin all needs standard input to be a file that all hosts see; write `mpiexec ... < FILE`");
  }
  return file;
}

/// A plan with the job's hosts but no ranks yet, and the table that places the ranks.
std::pair<LaunchPlan, HostTable> plan_hosts(const Options& options, std::pair<JobNumber, AgentSockets> own,
                                            std::vector<PortableProgram> programs, bool is_new) {
  ProgramResolver resolver({home_host, os::host_name(), own.first, std::move(programs), options.placement,
                            options.input_rank, find_shared_input(options, is_new),
                            options.tasks ? options.tasks->number : 0});
  HostTable table(options, count_mapped_ranks(options.placement, resolver.machine()));
  for (const control::Host& host :
       options.placement.reports_hosts ? table.describe() : std::vector<control::Host>()) {
    if (host.slots > 0) {
      tell_user(fmt::format("host {} has {} slot{}", host.name, host.slots, host.slots == 1 ? "" : "s"));
    }
  }
  LaunchPlan plan{{.hosts = table.describe(), .limits = options.limits, .number = own.first},
                  table.entries(),
                  options.network,
                  options.checkpoints.signal,
                  std::move(resolver),
                  std::move(own.second),
                  options.tasks};
  return {std::move(plan), std::move(table)};
}

}  // namespace

std::vector<PortableProgram> make_portable(const Options& options) {
  std::vector<PortableProgram> programs;
  programs.reserve(options.programs.size());
  for (const Program& program : options.programs) {
    programs.push_back(make_portable(program, options));
  }
  return programs;
}

LaunchPlan plan_launch(const Options& options) {
  fill_standard_streams();
  auto own =
      options.adoption ? inherit_sockets(*options.adoption) : open_own_sockets(control::claim_job_number());
  auto [plan, table] = plan_hosts(options, std::move(own), make_portable(options), true);
  plan.job.seats = count_seats(options, table);
  table.seat(plan.job.seats);
  if (options.input_rank >= plan.size()) {
    fail_usage("--stdin names rank {}, but the job has {} ranks", *options.input_rank, plan.size());
  }
  for (const control::Seat& seat : plan.job.seats) {
    if (seat.host == home_host) {
      plan.resolver.resolve(seat.program);
    }
  }
  if (plan.size() > options.limits.processes.value_or(plan.size())) {
    fail_usage("the job starts with {} ranks, and --max-procs is {}", plan.size(), *options.limits.processes);
  }
  return std::move(plan);
}

LaunchPlan plan_relaunch(const Options& options, control::JobPlan job,
                         std::vector<PortableProgram> programs) {
  auto [plan, table] = plan_hosts(options, open_own_sockets(control::claim_job_number(job.number)),
                                  std::move(programs), false);
  plan.job.seats = std::move(job.seats);
  table.seat(plan.job.seats);
  return std::move(plan);
}

}  // namespace ductile::launcher
