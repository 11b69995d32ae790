#include "launcher/agent/host_plan.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "launcher/binding/binding.hpp"
#include "launcher/process/foreign_mpi.hpp"
#include "launcher/process/spawn.hpp"
#include "transport/fabric/settings.hpp"

namespace ductile::launcher {
namespace {

/// Returns an empty path for the agent's own working directory, which it may be unable to reach by its path.
std::string resolve_directory(const std::string& directory) {
  std::error_code error;
  if (directory == std::filesystem::current_path(error)) {
    return {};
  }
  const std::filesystem::path resolved = std::filesystem::canonical(directory + "/.", error);
  if (error) {
    fail(ErrorClass::other, "cannot use '{}' as the working directory: {}", directory, error.message());
  }
  return resolved;
}

PortableProgram apply_to(PortableProgram program, const control::Command& command) {
  program.command = command.words;
  if (!command.directory.empty()) {
    program.directory = std::filesystem::path(program.launch_directory) / command.directory;
    program.environment["PWD"] = program.directory;
  }
  for (const std::string& assignment : command.variables) {
    const std::string name = assignment.substr(0, assignment.find('='));
    const std::string& value = program.environment[name] = assignment.substr(assignment.find('=') + 1);
    program.search_path = name == "PATH" ? value : program.search_path;
  }
  program.search_path.insert(0, command.search_path + ':');
  return program;
}

}  // namespace

ResolvedProgram resolve_here(const PortableProgram& program, const std::string& library_folder) {
  ResolvedProgram resolved{
      .spec = {.command = program.command, .directory = resolve_directory(program.directory)},
      .environment = program.environment};
  resolved.spec.executable = find_program(program.command.front(), resolved.spec.directory,
                                          program.search_path, program.launch_directory);
  redirect_to_our_libraries(resolved.spec.executable, resolved.environment, library_folder);
  for (const auto& [name, value] : transport::fabric::settings) {
    resolved.environment[name] = value;
  }
  // Julia's libuv would set up an io_uring, which cannot be saved.
  resolved.environment.try_emplace("UV_USE_IO_URING", "0");
  return resolved;
}

Environment variables_for(const control::Start& order, const std::string& agent_socket) {
  const control::Role& role = order.role;
  Environment environment;
  environment["PMI_RANK"] = environment["OMPI_COMM_WORLD_RANK"] = std::to_string(role.rank);
  environment["PMI_SIZE"] = environment["OMPI_COMM_WORLD_SIZE"] = std::to_string(role.size);
  environment["MPI_LOCALRANKID"] = environment["OMPI_COMM_WORLD_LOCAL_RANK"] =
      std::to_string(role.local_rank);
  environment["MPI_LOCALNRANKS"] = environment["OMPI_COMM_WORLD_LOCAL_SIZE"] =
      std::to_string(role.local_size);
  environment[agent_variable] = agent_socket;
  environment[control::identity_variable] = control::spell_identity(order.who.process, order.who.started_in);
  return environment;
}

void ProgramResolver::bind(const ProcessSet& processes) {
  if (plan_.placement.rank_file.empty() || plan_.placement.bind_to == Level::host) {
    bindings_ = bind_ranks(plan_.placement, processes.size(), machine_);
  } else {
    bindings_.clear();
    for (const ProcessId process : processes) {
      bindings_.push_back(bind_by_rank_file(plan_.placement, ordinal_of(process), machine_));
    }
  }
  bound_ = bindings_.empty() ? ProcessSet() : processes;
}

Processors ProgramResolver::processors_of(ProcessId process) const {
  const auto index = bound_.index_of(process);
  return index ? bindings_[*index] : Processors();
}

std::uint32_t ProgramResolver::count_processors() const {
  return count_usable_processors(bindings_, machine_);
}

const ResolvedProgram& ProgramResolver::resolve(std::uint32_t program) {
  if (!resolved_.contains(program)) {
    resolved_.emplace(program, resolve_here(plan_.programs.at(program), plan_.library_folder));
  }
  return resolved_[program];
}

ResolvedProgram ProgramResolver::resolve(const control::Start& order, const Environment& variables) {
  const control::Role& role = order.role;
  ResolvedProgram program =
      role.command
          ? resolve_here(apply_to(plan_.programs.at(role.program), *role.command), plan_.library_folder)
          : resolve(role.program);
  program.spec.processors = processors_of(order.who.process);
  Environment& environment = program.environment;
  for (const auto& [name, value] : variables) {
    environment[name] = value;
  }
  for (const auto& [name, value] :
       {std::pair("SLURM_PROCID", role.rank), std::pair("SLURM_LOCALID", role.local_rank)}) {
    if (environment.contains("SLURM_JOB_ID") &&
        std::ranges::count(plan_.programs.at(role.program).stated_variables, name) == 0) {
      environment[name] = std::to_string(value);
    }
  }
  return program;
}

}  // namespace ductile::launcher
