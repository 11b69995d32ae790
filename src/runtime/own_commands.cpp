#include "runtime/own_commands.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "os/system_error.hpp"
#include "os/this_process.hpp"

namespace ductile::runtime {
namespace {

std::string real_path(const char* path) {
  std::array<char, PATH_MAX> resolved{};
  return ::realpath(path, resolved.data()) != nullptr ? resolved.data() : path;
}

/// The words, and then a command line that runs this program again.
std::vector<char*> add_own_command(std::vector<std::string>& words) {
  std::vector<std::string> program = os::command_line();
  if (program.empty()) {
    fail(ErrorClass::other, "{} is needed, and /proc/self/cmdline cannot be read", words.front());
  }
  // The name by which the program was run may matter to it. That name is of no use if it was a script's, or
  // if the working directory has changed since.
  const std::string name = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  program.front() = !is_own_process_of(name)              ? real_path("/proc/self/exe")
                    : name.find('/') == std::string::npos ? "./" + name
                                                          : name;
  words.insert(words.end(), program.begin(), program.end());
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  return arguments;
}

}  // namespace

std::string path_of_command(std::string_view name) {
  Dl_info library{};
  ::dladdr(reinterpret_cast<const void*>(&path_of_command), &library);
  const std::string file = real_path(library.dli_fname);
  return fmt::format("{}/../bin/{}", file.substr(0, file.rfind('/')), name);
}

bool is_own_process_of(const std::string& command) {
  return real_path(command.c_str()) == real_path("/proc/self/exe");
}

void start_detached(std::vector<std::string> words, std::initializer_list<int> descriptors) {
  const std::vector<char*> arguments = add_own_command(words);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  // The descriptors are first copied to numbers above their targets, so that none is overwritten on the way.
  std::vector<os::Descriptor> copies;
  int place = 3;
  const int above = place + static_cast<int>(descriptors.size());
  for (const int descriptor : descriptors) {
    const os::Descriptor& copy = copies.emplace_back(::fcntl(descriptor, F_DUPFD_CLOEXEC, above));
    copy ? ::posix_spawn_file_actions_adddup2(&actions, copy.get(), place++)
         : ::posix_spawn_file_actions_addclose(&actions, place++);
  }
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, arguments.front(), &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail(ErrorClass::other, "this call needs {}, which cannot be run: {}", words.front(),
         os::ErrorText(error, os::Attempted::new_task).view());
  }
  os::retry_interrupted([&] { return ::waitpid(pid, nullptr, 0); });
}

void become(std::vector<std::string> words) {
  const std::vector<char*> arguments = add_own_command(words);
  ::execv(arguments.front(), arguments.data());
  os::fail_with_errno(fmt::format("run '{}'", words.front()));
}

}  // namespace ductile::runtime
