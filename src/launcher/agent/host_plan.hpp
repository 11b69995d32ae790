#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "control/protocol/job_messages.hpp"
#include "launcher/binding/topology.hpp"
#include "launcher/input/input_file.hpp"
#include "launcher/options/options.hpp"
#include "launcher/process/spawn.hpp"

namespace ductile::launcher {

/// One of the job's programs, in terms that hold on any host and after a restart.
struct PortableProgram {
  Words command;
  /// The program's working directory, and mpiexec's.
  std::string directory;
  std::string launch_directory;
  std::string search_path;
  Environment environment;
  /// The names of the variables that flags have set. The others are inherited.
  Words stated_variables;
};

struct ResolvedProgram {
  ProcessSpec spec;
  Environment environment;
};

/// What an agent needs to know of its job.
struct HostPlan {
  HostId host{};
  std::string host_name;
  JobNumber job{};
  std::vector<PortableProgram> programs;
  PlacementOptions placement;
  std::optional<std::uint32_t> input_rank;
  /// The standard input of all other ranks.
  std::optional<InputFile> shared_input;
  /// The number of a DirectLaunch, or 0.
  std::uint64_t tasks = 0;
  /// Where the libraries are that the job's programs get, if not beside the commands.
  std::string library_folder;
};

/// Fails if the program or its directory cannot be used on this host.
ResolvedProgram resolve_here(const PortableProgram& program, const std::string& library_folder);

/// The variables that tell a process who it is.
Environment variables_for(const control::Start& order, const std::string& agent_socket);

/// A plan applied to this host: what each process runs, where, and with which variables.
class ProgramResolver {
 public:
  explicit ProgramResolver(HostPlan plan) : plan_(std::move(plan)), machine_(plan_.placement) {}

  const HostPlan& plan() const { return plan_; }
  /// Call it before anything is resolved.
  void use_libraries_in(std::string folder) { plan_.library_folder = std::move(folder); }
  Machine& machine() { return machine_; }

  /// Shares the host's processors among these processes. Any other process is not bound.
  void bind(const ProcessSet& processes);
  Processors processors_of(ProcessId process) const;
  std::uint32_t count_processors() const;

  /// Both fail if the program or its directory cannot be used on this host.
  const ResolvedProgram& resolve(std::uint32_t program);
  ResolvedProgram resolve(const control::Start& order, const Environment& variables);

 private:
  HostPlan plan_;
  Machine machine_;
  std::map<std::uint32_t, ResolvedProgram> resolved_;
  ProcessSet bound_;
  std::vector<Processors> bindings_;
};

}  // namespace ductile::launcher
