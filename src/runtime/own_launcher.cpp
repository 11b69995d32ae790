#include "runtime/own_launcher.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "base/error.hpp"
#include "control/protocol/adoption.hpp"
#include "os/local_socket.hpp"
#include "os/system_error.hpp"
#include "os/this_process.hpp"

namespace ductile::runtime {
namespace {

std::string real_path(const char* path) {
  std::array<char, PATH_MAX> resolved{};
  return ::realpath(path, resolved.data()) != nullptr ? resolved.data() : path;
}

std::string launcher_path() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<const void*>(&launcher_path), &library);
  const std::string file = real_path(library.dli_fname);
  return file.substr(0, file.rfind('/')) + "/../bin/mpiexec";
}

std::vector<std::string> launcher_command(JobNumber job, const std::string& socket) {
  std::vector<std::string> program = os::command_line();
  if (program.empty()) {
    fail(ErrorClass::other, "this call needs mpiexec, and /proc/self/cmdline cannot be read");
  }
  // The working directory may have changed since the program was found.
  if (!program.front().starts_with('/')) {
    program.front() = real_path("/proc/self/exe");
  }
  std::vector<std::string> words{launcher_path(), "--adopt", std::to_string(number(job)), socket};
  words.insert(words.end(), program.begin(), program.end());
  return words;
}

void run_launcher(const std::vector<std::string>& words, std::span<const os::Descriptor* const> inherited) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  // The descriptors are first copied to numbers above their targets, so that none is overwritten on the way.
  std::vector<os::Descriptor> copies;
  int place = control::adoption::agent_listener;
  for (const os::Descriptor* descriptor : inherited) {
    copies.emplace_back(::fcntl(descriptor->get(), F_DUPFD_CLOEXEC, control::adoption::number_claim + 1));
    if (*descriptor) {
      ::posix_spawn_file_actions_adddup2(&actions, copies.back().get(), place++);
    }
  }
  ::posix_spawn_file_actions_addclosefrom_np(&actions, place);
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, arguments.front(), &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail(ErrorClass::other, "this call needs mpiexec, and {} cannot be run: {}", words.front(),
         os::ErrorText(error, os::Attempted::new_task).view());
  }
  // The launcher forks and its first process exits, so that the program never finds it among its children.
  os::retry_interrupted([&] { return ::waitpid(pid, nullptr, 0); });
}

}  // namespace

AgentLink start_own_launcher(const control::NumberClaim& claim, const os::Descriptor& arena) {
  const std::string socket = control::new_agent_socket();
  os::Descriptor listener = os::listen_locally(socket, os::SocketKind::packets);
  AgentLink link(socket);
  run_launcher(launcher_command(claim.number, socket),
               std::array{&std::as_const(listener), &arena, &claim.socket});
  listener = {};
  link.send(control::Hello{.process = first_process_of(claim.number)});
  if (const auto answer = link.receive();
      !answer || !std::holds_alternative<control::Welcome>(answer->message)) {
    fail(ErrorClass::other, "this call needs mpiexec, and {} has not taken the process on", launcher_path());
  }
  return link;
}

}  // namespace ductile::runtime
