#include "mpi/info/environment.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/initial_errhandler.hpp"
#include "control/protocol/link_messages.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/object/handles.hpp"
#include "os/this_process.hpp"

namespace ductile::mpi {
namespace {

class EnvironmentInfo final : public Info {
 public:
  /// The working directory is noted at once, because the program may change it.
  EnvironmentInfo() {
    std::array<char, PATH_MAX> path{};
    if (::getcwd(path.data(), path.size()) != nullptr) {
      first_directory_ = path.data();
    }
  }

  const std::string& first_directory() const { return first_directory_; }

  void fill() {
    std::call_once(is_filled_, [this] {
      for (const auto& [key, value] : describe_environment({})) {
        set(key, value);
      }
    });
  }

 private:
  std::string first_directory_;
  std::once_flag is_filled_;
};

EnvironmentInfo& environment_info() {
  return static_cast<EnvironmentInfo&>(resolve(HandleOf<Info>{constant::info_env}, "info"));
}

/// The number comes from mpiexec's variables, so that it is known before MPI is initialised.
std::string processes_started() {
  const char* size = std::getenv("PMI_SIZE");
  return std::getenv(agent_variable) != nullptr && size != nullptr ? size : "1";
}

}  // namespace

void add_predefined_infos(ObjectTable& objects) {
  objects.add_predefined(constant::info_env, *new EnvironmentInfo);
}

Info& filled(Info& info) {
  if (info.handle() == constant::info_env) {
    environment_info().fill();
  }
  return info;
}

Info::Entries describe_environment(std::vector<std::string> command_line) {
  if (command_line.empty()) {
    command_line = os::command_line();
  }
  std::string arguments;
  for (std::size_t index = 1; index < command_line.size(); ++index) {
    arguments += (index > 1 ? " " : "") + command_line[index];
  }
  Info::Entries entries{
      {"command", command_line.empty() ? "" : command_line.front()},
      {"argv", arguments},
      {"maxprocs", processes_started()},
      {"mpi_initial_errhandler", initial_errhandler_names[number(own_initial_errhandler())]},
      {"mpi_memory_alloc_kinds", supported_memory_kinds},
      {"host", os::host_name()},
      {"arch", os::architecture()},
      {"wdir", environment_info().first_directory()},
  };
  // Programs copy values to other info objects, so each must be within the limit. A cut one would be wrong.
  std::erase_if(entries, [](const auto& entry) {
    return entry.second.empty() || entry.second.size() >= the_abi->max_info_value;
  });
  return entries;
}

}  // namespace ductile::mpi
