#include "mpi/dynamic/commands.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/info/info.hpp"
#include "os/system_error.hpp"

namespace ductile::mpi {
namespace {

std::string from_here(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.starts_with('/')) {
    return path;
  }
  if (::getcwd(here.data(), here.size()) == nullptr) {
    os::fail_with_errno("find the working directory");
  }
  return fmt::format("{}/{}", here.data(), path);
}

}  // namespace

control::Command command_from(const std::string& program, const std::vector<std::string>& arguments,
                              const Info* info) {
  if (program.empty()) {
    fail(ErrorClass::arg, "the command is empty");
  }
  control::Command command{.words = {program},
                           .directory = from_here(hint(info, "wdir").value_or(".")),
                           .search_path = hint(info, "path").value_or(""),
                           .variables = items_of(hint(info, "env").value_or(""), '\n')};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  for (const std::string& variable : command.variables) {
    if (variable.find('=') == std::string::npos || variable.starts_with('=')) {
      fail(ErrorClass::info_value, "env has the line '{}', and each must read NAME=value", variable);
    }
  }
  return command;
}

}  // namespace ductile::mpi
