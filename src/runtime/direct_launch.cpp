#include "runtime/direct_launch.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/error_of.hpp"
#include "base/variables.hpp"
#include "base/wire.hpp"
#include "control/protocol/link_messages.hpp"
#include "control/protocol/tasks.hpp"
#include "os/local_socket.hpp"
#include "runtime/own_commands.hpp"
#include "runtime/process.hpp"

namespace ductile::runtime {
namespace {

/// An exit handler can reach nothing but a global.
constinit struct {
  /// 0 unless a stand-in has adopted the process. A child of fork has another pid.
  pid_t pid = 0;
  int stand_in = -1;
  std::atomic<bool> is_exiting = false;
} adoption;

/// A library of dlopen joins the program's scope only after its constructors have run.
bool is_loaded_with_program() {
  void* program = ::dlopen(nullptr, RTLD_LAZY);
  const bool is_in_scope = ::dlsym(program, "PMPI_Init") != nullptr;
  ::dlclose(program);
  return is_in_scope;
}

/// Valgrind does not follow an exec, so the rank would run unchecked.
bool is_under_valgrind() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded != nullptr && std::string_view(preloaded).find("/vgpreload_") != std::string_view::npos;
}

control::ToAdoptedTask await_stand_in(const os::Descriptor& socket) {
  os::Packet packet;
  return os::receive_packet(socket, packet) == os::IoStatus::done
             ? wire::decode<control::ToAdoptedTask>(packet.bytes)
             : control::TaskExit{1};
}

void await_end_of_job(int status, void* /*unused*/) {
  if (adoption.pid != ::getpid() || adoption.is_exiting.exchange(true)) {
    return;
  }
  // Another rank may yet fail, and the launcher then kill this process.
  std::fflush(stdout);
  const os::Descriptor stand_in(adoption.stand_in);
  os::send_packet(stand_in, wire::encode(control::TaskExit{status}));
  if (const int of_job = std::get<control::TaskExit>(await_stand_in(stand_in)).status;
      status == 0 && of_job != 0) {
    // glibc goes on with the remaining handlers.
    std::exit(of_job);
  }
}

/// The other tasks of `srun --pty` have no terminal, so their shells end at once.
bool is_typed_into_one_task() {
  return Variable{"SLURM_PTY_PORT"}.value() != nullptr && ::isatty(STDIN_FILENO) != 0;
}

}  // namespace

void prepare_direct_launch() {
  if (std::getenv(agent_variable) != nullptr || control::find_pmi() == control::PmiKind::none ||
      is_own_process_of(path_of_command("ductile")) || is_own_process_of(path_of_command("mpiexec"))) {
    return;
  }
  if (is_loaded_with_program() && control::is_first_process_of_task() && !is_under_valgrind()) {
    abort_alone(1, error_of([] { become({path_of_command("ductile"), "task", "--"}); })->what());
  }
  // A handler that is registered this early runs after all of the program's, which may still use MPI.
  ::on_exit(await_end_of_job, nullptr);
}

void join_other_tasks() {
  if (control::find_pmi() == control::PmiKind::none || control::find_task_count() == 1 ||
      is_typed_into_one_task()) {
    return control::refuse_tasks_without_pmi();
  }
  const char* pmi_number = Variable{"PMI_FD"}.value();
  const int pmi = pmi_number != nullptr ? std::atoi(pmi_number) : -1;
  auto [socket, far_end] = os::open_packet_pair();
  start_detached({path_of_command("ductile"), "adopt-task"}, {far_end.get(), pmi});
  far_end = {};
  const control::ToAdoptedTask answer = await_stand_in(socket);
  if (const auto* end = std::get_if<control::TaskExit>(&answer)) {
    // A stand-in has said why.
    std::fflush(nullptr);
    ::_exit(end->status);
  }
  for (const auto& [name, value] : std::get<control::TaskAdmitted>(answer).set) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
  for (const std::string& name : std::get<control::TaskAdmitted>(answer).unset) {
    ::unsetenv(name.c_str());
  }
  adoption.stand_in = socket.release();
  adoption.pid = ::getpid();
}

bool is_waiting_for_other_tasks() {
  return adoption.is_exiting;
}

}  // namespace ductile::runtime
