#include "launcher/commands/subcommand_table.hpp"

#include <algorithm>
#include <filesystem>

#include "launcher/checkpoint/inspection.hpp"
#include "launcher/commands/mpiexec.hpp"
#include "launcher/commands/settings_list.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/files.hpp"
#include "launcher/direct/stand_in.hpp"
#include "launcher/job.hpp"
#include "launcher/options/hosts.hpp"
#include "launcher/options/job_name.hpp"
#include "launcher/options/values.hpp"
#include "launcher/process/foreign_mpi.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/report/history.hpp"
#include "launcher/report/page.hpp"
#include "launcher/requests/change_client.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/status/status_json.hpp"
#include "launcher/status/status_text.hpp"
#include "launcher/status/watch.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

const std::string& job_of(const Arguments& arguments) {
  check_job_name(arguments.operands.front());
  return arguments.operands.front();
}

AskWithHosts new_hosts_of(const Arguments& arguments) {
  AskWithHosts request;
  for (const std::string& list : arguments.values("add-host")) {
    std::ranges::copy(parse_host_list("--add-host", list), std::back_inserter(request.hosts));
  }
  if (const std::optional<std::string> count = arguments.last_value("add-nodes")) {
    request.nodes = parse_count("--add-nodes", *count);
  }
  return request;
}

int run_program(const Arguments& arguments) {
  return run_mpiexec(arguments.operands);
}

int run_as_task(const Arguments& arguments) {
  const Words& words = arguments.operands;
  const bool is_marked = !words.empty() && words.front() == "--";
  if (words.size() == (is_marked ? 1 : 0) || (!is_marked && words.front().starts_with('-'))) {
    fail_usage(
        "use: ductile task PROGRAM [ARGUMENT]...; variables such as DUCTILE_RESUME take the place of flags");
  }
  return run_task({words.begin() + (is_marked ? 1 : 0), words.end()});
}

void put_first(std::string& search_path, const std::string& folder) {
  if (!(search_path + ':').starts_with(folder + ':')) {
    search_path.insert(0, search_path.empty() ? folder : folder + ':');
  }
}

void print_exports() {
  Environment environment = own_environment();
  add_audit_module(environment);
  const std::filesystem::path bin = std::filesystem::path(path_of_ductile()).parent_path();
  put_first(environment["PATH"], bin);
  put_first(environment["PYTHONPATH"], bin.parent_path() / "lib/python");
  for (const auto& [name, value] : environment) {
    if (const char* old = std::getenv(name.c_str()); old == nullptr || value != old) {
      print(fmt::format("export {}={};\n", name, quote_for_shell(value)));
    }
  }
}

int show_environment(const Arguments& /*unused*/) {
  try {
    print_exports();
  } catch (...) {
    // The shell's `eval` would succeed on no text, and the script would go on with another MPI.
    print("false;\n");
    throw;
  }
  return 0;
}

int show_jobs(const Arguments& arguments) {
  const std::vector<JobSummary> jobs = ask_all_jobs();
  if (arguments.has("names")) {
    print(jobs_as_names(jobs));
    return 0;
  }
  std::vector<AllocatedJob> allocated =
      slurm_variable("SLURM_JOB_ID").empty() ? list_allocated_jobs() : std::vector<AllocatedJob>();
  std::erase_if(allocated,
                [](const AllocatedJob& job) { return control::name_one_host(job.node, os::host_name()); });
  print(arguments.has("json") ? jobs_as_json(jobs, allocated) : jobs_as_table(jobs, allocated));
  return 0;
}

int show_status(const Arguments& arguments) {
  if (arguments.has("stacks")) {
    if (arguments.has("json") || arguments.has("watch") || arguments.has("all")) {
      fail_usage("--stacks goes with no other flag");
    }
    print(stacks_as_text(ask_for_stacks(job_of(arguments))));
    return 0;
  }
  const auto describe = [&](const JobStatus& status) {
    return arguments.has("json")
               ? status_as_json(status)
               : status_as_table(status, arguments.has("all") ? Grouping::none : Grouping::alike);
  };
  const std::optional<JobStatus> status = ask_job(job_of(arguments), AskRanks{});
  if (!status) {
    fail_unknown_job(job_of(arguments));
  }
  if (arguments.has("watch")) {
    watch_job(*status, describe, !arguments.has("json"));
  } else {
    print(describe(*status));
  }
  return 0;
}

int resize(const Arguments& arguments) {
  AskWithHosts request = new_hosts_of(arguments);
  request.request = AskResize{parse_count("resize", arguments.operands[1]), arguments.has("force")};
  const os::Nanoseconds limit = parse_duration("--timeout", arguments.last_value("timeout").value_or("60"));
  resize_job(job_of(arguments), request, limit > 0 ? limit : os::never);
  return 0;
}

int evacuate(const Arguments& arguments) {
  AskWithHosts request = new_hosts_of(arguments);
  request.request = arguments.operands[1];
  evacuate_job(job_of(arguments), request);
  return 0;
}

int checkpoint(const Arguments& arguments) {
  print(checkpoint_job(job_of(arguments), arguments.has("stop")));
  return 0;
}

int restart(const Arguments& arguments) {
  const Words& words = arguments.operands;
  if (words.empty() || words.front().starts_with('-')) {
    fail_usage("the directory comes first; use: ductile restart DIR [FLAG]...");
  }
  return run_job(find_origin(words.front(), {words.begin() + 1, words.end()}));
}

int inspect(const Arguments& arguments) {
  inspect_checkpoints(arguments.operands.front(), arguments.has("json"));
  return 0;
}

int report(const Arguments& arguments) {
  const std::string& events = arguments.operands.front();
  const std::optional<std::string> output = arguments.last_value("output");
  if (std::error_code absent; output && std::filesystem::equivalent(events, *output, absent)) {
    fail_usage("--output names the events file itself");
  }
  const std::string page = draw_page(read_histories(events));
  output ? write_file(*output, page) : print(page);
  return 0;
}

int show_settings(const Arguments& arguments) {
  print(arguments.has("json") ? settings_as_json(list_subcommands()) : settings_as_text(list_subcommands()));
  return 0;
}

constexpr FlagSpec json_flag{"json", "", "print JSON, in one line"};
constexpr FlagSpec all_flag{"all", "", "give each rank a line, with its pid"};
constexpr FlagSpec stacks_flag{"stacks", "", "print the threads' backtraces instead, folded"};
constexpr FlagSpec watch_flag{"watch", "", "show it anew each second, until the job ends"};
constexpr FlagSpec add_host_flag{"add-host", "NAME[:SLOTS],...", "first give the job these hosts"};
constexpr FlagSpec add_nodes_flag{"add-nodes", "COUNT",
                                  "first get so many nodes in a second Slurm allocation"};

}  // namespace

const std::vector<Subcommand>& list_subcommands() {
  static const std::vector<Subcommand> subcommands{
      {"run", "[FLAG]... PROGRAM [ARGUMENT]...", "the same as mpiexec", {}, run_program},
      {"task",
       "PROGRAM [ARGUMENT]...",
       "under srun or another launcher: run the program as this task's rank, so that it can be saved and "
       "replaced "
       "even if it loads MPI late",
       {},
       run_as_task},
      {"env",
       "",
       "print the commands for a Bourne shell that make prebuilt programs use Ductile under any launcher, "
       "and Python find the package ductile",
       {},
       show_environment},
      {"jobs",
       "",
       "list your jobs on this host and in your Slurm jobs",
       {json_flag, {"names", "", "print only the names of those on this host"}},
       show_jobs},
      {"status",
       "JOB",
       "show what each rank waits for, and who holds the job up",
       {json_flag, all_flag, stacks_flag, watch_flag},
       show_status},
      {"resize",
       "JOB COUNT",
       "change the number of its processes, and wait until it has",
       {{"force", "", "do not wait for the program to choose the moment"},
        {"timeout", "TIME", "then withdraw the request; by default 60s, and 0 for never"},
        add_host_flag,
        add_nodes_flag},
       resize},
      {"evacuate",
       "JOB HOST",
       "move the ranks and the store off a host, by way of a checkpoint",
       {add_host_flag, add_nodes_flag},
       evacuate},
      {"checkpoint",
       "JOB",
       "save the job, and return when that is durable",
       {{"stop", "", "then end it, with status 75"}},
       checkpoint},
      {"restart",
       "DIR [FLAG]...",
       "continue from the newest usable checkpoint in DIR, or that of --from NUMBER; the job keeps its name "
       "and its flags for mpiexec unless they are given again",
       {},
       restart},
      {"inspect", "DIR", "list the checkpoints in DIR, and check that they are whole", {json_flag}, inspect},
      {"report",
       "EVENTS",
       "draw the file of mpiexec --events or --profile as a web page",
       {{"output o", "FILE", "write it here, and not to standard output"}},
       report},
      {"settings", "", "list every flag and environment variable", {json_flag}, show_settings},
  };
  return subcommands;
}

}  // namespace ductile::launcher
