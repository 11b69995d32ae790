#include "mpi/dynamic/spawn.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/error_of.hpp"
#include "base/initial_errhandler.hpp"
#include "control/protocol/job_plan.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/comm/remote_group.hpp"
#include "mpi/dynamic/connection.hpp"
#include "mpi/info/info.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "os/system_error.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

std::string absolute_path(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.starts_with('/')) {
    return path;
  }
  if (::getcwd(here.data(), here.size()) == nullptr) {
    os::fail_with_errno("find the working directory");
  }
  return fmt::format("{}/{}", here.data(), path);
}

using Parts = std::vector<control::Spawn::Part>;

control::Spawn::Part part_from(const char* command, char** argv, int maxprocs, HandleOf<Info> hints) {
  if (maxprocs < 0) {
    fail(ErrorClass::arg, "maxprocs is {}, and must not be negative", maxprocs);
  }
  const Info* info = hints.is_null() ? nullptr : &resolve(hints, "info");
  std::vector<std::string> arguments;
  for (; argv != nullptr && *argv != nullptr; ++argv) {
    arguments.emplace_back(*argv);
  }
  return {command_from(require_non_null(command, "command"), arguments, info),
          static_cast<std::uint32_t>(maxprocs), hint(info, "host").value_or("")};
}

/// Either all processes start or none does, so all get the same error code.
HandleOf<Comm> spawn_parts(Comm& comm, Rank root, int* errcodes, FunctionRef<Parts()> describe_parts) {
  require_connectable(comm, root);
  Parts parts;
  const auto argument_error =
      comm.rank() == root ? error_of([&] { parts = describe_parts(); }) : std::nullopt;
  std::uint64_t children = 0;
  for (const control::Spawn::Part& part : parts) {
    children += part.size;
  }
  Ref<Comm> intercomm;
  const auto error = error_of([&] {
    comm.collectives().broadcast(bytes_of_value(children), root);
    intercomm = connect_through_controller(comm, root, [&](control::Greeting parents) {
      if (argument_error) {
        throw Error(*argument_error);
      }
      return inquire({.question = control::Spawn{parts, std::move(parents)}}, &comm.requests());
    });
  });
  if (errcodes != nullptr && children <= control::max_processes) {
    std::fill_n(errcodes, children, error ? the_abi->spawn_error_code : 0);
  }
  if (error) {
    throw Error(*error);
  }
  return publish(*intercomm);
}

}  // namespace

control::Command command_from(const std::string& program, const std::vector<std::string>& arguments,
                              const Info* info) {
  if (program.empty()) {
    fail(ErrorClass::arg, "the command is empty");
  }
  control::Command command{.words = {program},
                           .directory = absolute_path(hint(info, "wdir").value_or(".")),
                           .search_path = hint(info, "path").value_or(""),
                           .variables = items_of(hint(info, "env").value_or(""), '\n')};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  if (const auto handler = hint(info, "mpi_initial_errhandler")) {
    if (!find_initial_errhandler(*handler)) {
      fail(ErrorClass::info_value, "mpi_initial_errhandler is '{}', and must be {}", *handler,
           initial_errhandler_choices);
    }
    command.variables.push_back(fmt::format("{}={}", variables::initial_errhandler.name, *handler));
  }
  for (const std::string& variable : command.variables) {
    if (variable.find('=') == std::string::npos || variable.starts_with('=')) {
      fail(ErrorClass::info_value, "env has the line '{}', and each must read NAME=value", variable);
    }
  }
  return command;
}

void comm_spawn(const char* command, char** argv, int maxprocs, HandleOf<Info> info, Rank root, Comm& comm,
                HandleOf<Comm>& intercomm, int* errcodes) {
  intercomm =
      spawn_parts(comm, root, errcodes, [&] { return Parts{part_from(command, argv, maxprocs, info)}; });
}

void comm_spawn_multiple(int count, char** commands, char*** argvs, const int* maxprocs,
                         HandleArray<Info> infos, Rank root, Comm& comm, HandleOf<Comm>& intercomm,
                         int* errcodes) {
  intercomm = spawn_parts(comm, root, errcodes, [&] {
    if (count < 1) {
      fail(ErrorClass::count, "count is {}, and must be at least 1", count);
    }
    require_non_null(commands, "array_of_commands");
    require_non_null(maxprocs, "array_of_maxprocs");
    Parts parts;
    for (int index = 0; index < count; ++index) {
      parts.push_back(part_from(commands[index], argvs != nullptr ? argvs[index] : nullptr, maxprocs[index],
                                infos.is_null() ? HandleOf<Info>{} : infos[index]));
      parts.back().command.index = index;
    }
    return parts;
  });
}

void comm_get_parent(HandleOf<Comm>& parent) {
  const Handle handle = the_world_model->parent;
  if (const Object* comm = the_objects->find(handle); comm != nullptr && comm->is_published()) {
    parent = {handle};
  }
}

}  // namespace ductile::mpi
