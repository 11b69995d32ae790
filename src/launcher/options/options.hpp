#pragma once

// What a command line asks of mpiexec.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/protocol/job_plan.hpp"
#include "launcher/options/open_mpi_settings.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

inline constexpr std::uint32_t max_ranks = control::max_processes;

struct Program {
  /// Absent without -n: the hosts' slots then decide.
  std::optional<std::uint32_t> ranks;
  Words command;
  std::string directory;
  /// Searched for the program before PATH.
  std::string search_path;
  Environment environment;
  /// The names of the launcher's variables that the program inherits. If absent, Options::inherited applies.
  std::optional<Words> inherited;
  /// Indices into PlacementOptions::hosts. Empty if the program may run on all of them.
  std::vector<std::size_t> hosts;

  bool operator==(const Program&) const = default;
};

/// A host as a flag, a host file or Slurm names it.
struct HostEntry {
  std::string name;
  std::optional<std::uint32_t> slots;
  /// The flag, or the file and line, that named the host. It is for error messages.
  std::string origin;
  /// The user and port for ssh. Empty for ssh's defaults.
  std::string user;
  std::string port;
  /// The Slurm job that holds this node, and the node's processors in it. The job is empty for other hosts.
  std::string slurm_job;
  std::uint32_t slurm_processors = 1;
  bool is_from_file = false;

  void fields(auto& visit) { visit(name, slots, origin, user, port); }
};

struct NetworkOptions {
  /// The network interface (--iface). If empty, each host uses the one by which it reaches mpiexec.
  std::string interface;
  /// The values of FI_PROVIDER and DUCTILE_FABRIC_ENDPOINTS for this run, whatever a checkpoint's ranks had.
  std::string provider;
  std::string endpoint_kind;
  /// What to run in place of ssh or srun.
  std::string starter;
  bool prefers_ssh = false;
  /// How long a host may be silent. If absent, that depends on whether the job can recover.
  std::optional<os::Nanoseconds> host_timeout;
};

/// The parts of a host that ranks are counted by and bound to. `cache` is the third level.
enum class Level : std::uint8_t { thread, core, cache, numa, socket, host };

/// Some of a host's processors, as a user names them.
struct ProcessorChoice {
  /// Whether the numbers are the kernel's. Otherwise they count the allowed cores, in the socket if one is
  /// given.
  bool is_by_kernel = false;
  std::optional<std::uint32_t> socket;
  /// Empty for all.
  std::vector<std::uint32_t> numbers;
};

/// A line of a rank file.
struct RankPlace {
  /// A name, or "+n2" for the job's third host.
  std::string host;
  std::vector<ProcessorChoice> processors;
  std::string origin;
};

struct PlacementOptions {
  std::vector<HostEntry> hosts;
  /// How many ranks go on each part of the level `counted_by`, if the user said so.
  std::optional<std::uint32_t> ranks_per_part;
  Level counted_by = Level::host;
  /// Consecutive ranks go to different parts of this level, in turn.
  Level spread_over = Level::host;
  /// Absent for the default binding. Level::host means no binding.
  std::optional<Level> bind_to;
  std::optional<std::uint32_t> cores_per_rank;
  /// Whether each hardware thread counts as a core.
  bool threads_are_cores = false;
  bool report_bindings = false;
  /// Whether consecutive ranks go to different hosts.
  bool round_robin_hosts = false;
  /// Whether each line of the hosts takes one rank, whatever its slots.
  bool is_sequential = false;
  bool avoids_own_host = false;
  bool ignores_allocation = false;
  bool reports_hosts = false;
  bool forbids_more_ranks_than_slots = false;
  /// Renumbers the mapped ranks: in turn over the parts of this level, or in the order of the cores.
  std::optional<Level> ranked_by;
  /// Whether each host's ranks get consecutive numbers.
  bool ranks_fill_hosts = false;
  /// The only processors to use, and those not to use.
  std::optional<ProcessorChoice> usable;
  std::vector<std::uint32_t> excluded;
  /// The ranks of each host get these in turn.
  std::vector<ProcessorChoice> listed;
  /// By rank.
  std::vector<RankPlace> rank_file;

  /// Only the fields that an agent needs are sent to it.
  void fields(auto& visit) {
    visit(ranks_per_part, counted_by, spread_over, bind_to, cores_per_rank, threads_are_cores,
          report_bindings, ranked_by, usable, excluded, listed, rank_file);
  }
};

enum class Stream : std::uint8_t { output, error };

/// The strings are patterns, as in output_patterns.hpp. An empty one has no effect.
struct OutputOptions {
  std::string tag;
  std::string output_pattern;
  std::string error_pattern;
  bool copy_files_to_streams = false;
  bool merge_streams = false;
  bool has_time_stamps = false;
  /// Whether files that exist are added to, as they are after a restart from a checkpoint that
  /// does not list them.
  bool appends = false;
};

/// What a command line says about checkpoints.
struct CheckpointSettings {
  /// Empty for default_checkpoint_directory.
  std::string directory;
  std::optional<os::Nanoseconds> interval;
  /// On this signal the job is saved and stopped.
  std::optional<int> signal;
  std::uint32_t kept = 2;
  /// How long the ranks may take to quiesce and park their threads.
  os::Nanoseconds patience = 10 * os::second;
  bool resumes = false;
  /// Whether a return goes on although not all changes to files can be taken back.
  bool accepts_file_changes = false;
  /// The number of the checkpoint to restart from (--from). Absent for the newest usable one.
  std::optional<std::uint32_t> chosen;
};

/// A program that was started without mpiexec and now starts a launcher for itself, with --adopt.
struct Adoption {
  JobNumber number{};
  std::string agent_socket;
};

/// A job whose tasks another launcher has started.
struct DirectLaunch {
  /// It is part of the names of the stand-ins' sockets, and never 0.
  std::uint64_t number = 0;
  /// The descriptor of the connection to the first task's stand-in.
  int root = -1;
  /// The hosts that have tasks.
  std::set<std::string> hosts;
};

struct Options {
  enum class Request : std::uint8_t { run, help, version };

  Request request = Request::run;
  std::vector<Program> programs;
  /// For the programs that name none.
  std::string directory;
  /// Variables for all programs. A program's own variables win.
  Environment environment;
  /// The names of the launcher's variables that the programs inherit. Absent for all of them.
  std::optional<Words> inherited;
  /// The variables that these settings name are also in `environment`.
  OpenMpiSettings open_mpi;
  PlacementOptions placement;
  NetworkOptions network;
  OutputOptions output;
  /// The rank that reads standard input, if any.
  std::optional<std::uint32_t> input_rank = 0;
  /// Whether each other rank reads all of it too.
  bool shares_input = false;
  std::string job_name;
  control::Limits limits;
  std::string events_file;
  CheckpointSettings checkpoints;
  /// The flags that a checkpoint stores, so that a restart inherits them.
  Words restart_flags;
  std::optional<Adoption> adoption;
  std::optional<DirectLaunch> tasks;
};

}  // namespace ductile::launcher
