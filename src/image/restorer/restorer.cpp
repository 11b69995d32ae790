// The restorer turns itself into a saved process, by making the system calls of the plan that its last
// argument names. Those calls unmap everything outside the restorer's own address range. So it uses no
// library, and first moves off the stack that the kernel gave it.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "image/cpu/cpu.hpp"
#include "image/plan.hpp"
#include "image/tree_state.hpp"

namespace ductile::image {
namespace {

std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}

[[noreturn]] void exit_with_error(const char* failure_text, long error) {
  std::array<char, 2 * page> line;
  std::uint64_t size = 0;
  const auto append = [&](const char* text) {
    for (; *text != '\0' && size < page; ++text) {
      line[size++] = *text;
    }
  };
  append("ductile: the restart has failed: cannot ");
  append(failure_text);
  append(" (error number ");
  for (long unit = error >= 100 ? 100 : error >= 10 ? 10 : 1; unit > 0; unit /= 10) {
    line[size++] = static_cast<char>('0' + error / unit % 10);
  }
  line[size++] = ')';
  line[size++] = '\n';
  os::raw_system_call(SYS_write, {STDERR_FILENO, address_of(line.data()), size});
  os::raw_system_call(SYS_exit_group, {1});
  __builtin_unreachable();
}

std::uint64_t expect(long result, const char* failure_text) {
  if (result < 0 && failure_text != nullptr) {
    exit_with_error(failure_text, -result);
  }
  return static_cast<std::uint64_t>(result);
}

std::uint64_t find_vdso(const std::uint64_t* initial_stack) {
  const std::uint64_t* word = initial_stack + 1 + initial_stack[0] + 1;
  while (*word++ != 0) {
  }
  for (; word[0] != AT_NULL; word += 2) {
    if (word[0] == AT_SYSINFO_EHDR) {
      return word[1];
    }
  }
  return 0;
}

const RestorePlan& map_plan(std::uint64_t path) {
  const char* failure_text = "read the launcher's plan";
  const auto here = static_cast<std::uint64_t>(AT_FDCWD);
  const std::uint64_t file = expect(os::raw_system_call(SYS_openat, {here, path, O_RDONLY}), failure_text);
  const std::uint64_t size = expect(os::raw_system_call(SYS_lseek, {file, 0, SEEK_END}), failure_text);
  expect(os::raw_system_call(SYS_mmap, {plan_address, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file}),
         failure_text);
  os::raw_system_call(SYS_close, {file});
  return *reinterpret_cast<const RestorePlan*>(plan_address);
}

/// `arguments` are those of pread, which may read less than it is asked for.
void read_fully(std::array<std::uint64_t, 6> arguments, const char* failure_text) {
  while (arguments[2] > 0) {
    const long result = os::raw_system_call(SYS_pread64, arguments);
    const std::uint64_t size = expect(result == 0 ? -EIO : result, failure_text);
    arguments[1] += size;
    arguments[2] -= size;
    arguments[3] += size;
  }
}

TreeState& map_tree(const RestorePlan& plan) {
  const char* failure_text = "reach the other processes of its rank";
  const auto here = static_cast<std::uint64_t>(AT_FDCWD);
  const std::uint64_t file =
      expect(os::raw_system_call(SYS_openat, {here, plan.tree_path, O_RDWR}), failure_text);
  expect(os::raw_system_call(SYS_mmap, {tree_address, sizeof(TreeState), PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_FIXED, file}),
         failure_text);
  os::raw_system_call(SYS_close, {file});
  return *reinterpret_cast<TreeState*>(tree_address);
}

void start_child(const PlannedChild& child, TreeState& tree) {
  const char* failure_text = "start another process of its rank";
  // An orphan's parent ends at once, and sends no signal.
  if (child.is_orphan != 0) {
    if (const std::uint64_t parent = expect(os::raw_system_call(SYS_clone, {}), failure_text)) {
      os::raw_system_call(SYS_wait4, {parent, 0, __WALL});
      return;
    }
  }
  const std::uint64_t pid = expect(os::raw_system_call(SYS_clone, {SIGCHLD}), failure_text);
  if (pid == 0) {
    expect(os::raw_system_call(SYS_execve, {child.path, child.arguments, child.environment}), failure_text);
  }
  tree.processes[child.member].pid = static_cast<pid_t>(pid);
  if (child.is_orphan != 0) {
    os::raw_system_call(SYS_exit_group, {0});
  }
}

/// Only a relative that has died takes so long.
void wait_until(auto is_done) {
  constexpr int most_pauses = 600'000;
  const timespec pause{0, 500'000};
  for (int pauses = 0; !is_done(); ++pauses) {
    expect(pauses < most_pauses ? 0 : -ETIMEDOUT, "wait for the other processes of its rank");
    os::raw_system_call(SYS_nanosleep, {address_of(&pause)});
  }
}

/// Gives the process its children and its process group. It returns when all of the tree have their pids.
void rebuild_tree(const RestorePlan& plan) {
  TreeState& tree = map_tree(plan);
  TreeState::Process& self = tree.processes[plan.member];
  self.pid = static_cast<pid_t>(os::raw_system_call(SYS_getpid, {}));
  if (plan.member != 0 && plan.group_leader == plan.member) {
    os::raw_system_call(plan.leads_session != 0 ? SYS_setsid : SYS_setpgid, {});
  }
  self.has_group = 1;
  for (std::uint32_t index = 0; index < plan.child_count; ++index) {
    start_child(reinterpret_cast<const PlannedChild*>(plan.children)[index], tree);
  }
  for (std::uint32_t member = 0; member < tree.count; ++member) {
    wait_until([&] { return tree.processes[member].pid != 0; });
  }
  if (const TreeState::Process& leader = tree.processes[plan.group_leader]; &leader != &self) {
    wait_until([&] { return leader.has_group != 0; });
    os::raw_system_call(SYS_setpgid, {0, static_cast<std::uint64_t>(leader.pid)});
  }
}

int restore(void* start) {
  const std::uint64_t all_signals = ~std::uint64_t{0};
  os::raw_system_call(SYS_rt_sigprocmask, {SIG_SETMASK, address_of(&all_signals), 0, sizeof all_signals});
  const auto* initial_stack = static_cast<const std::uint64_t*>(start);
  const std::uint64_t vdso = find_vdso(initial_stack);
  const RestorePlan& plan = map_plan(initial_stack[initial_stack[0]]);
  expect(cpu::restore_process_registers(plan.registers), cpu::restoring_process_registers);
  rebuild_tree(plan);
  std::uint64_t descriptor = 0;
  for (std::uint64_t index = 0; index < plan.step_count; ++index) {
    const PlannedCall& step = reinterpret_cast<const PlannedCall*>(plan.steps)[index];
    const auto* failure_text = reinterpret_cast<const char*>(step.failure_text);
    std::array<std::uint64_t, 6> arguments = step.arguments;
    if (step.vdso_argument != PlannedCall::no_argument) {
      arguments[step.vdso_argument] += vdso;
    }
    if (step.descriptor_argument != PlannedCall::no_argument) {
      arguments[step.descriptor_argument] = descriptor;
    }
    if (step.call == SYS_pread64) {
      read_fully(arguments, failure_text);
    } else if (step.call == PlannedCall::copy) {
      for (std::uint64_t byte = 0; byte < arguments[2]; ++byte) {
        reinterpret_cast<volatile char*>(arguments[0])[byte] =
            reinterpret_cast<const char*>(arguments[1])[byte];
      }
    } else {
      const std::uint64_t result = expect(os::raw_system_call(step.call, arguments), failure_text);
      descriptor = step.call == SYS_openat ? result : descriptor;
    }
  }
  cpu::set_thread_pointer(plan.thread_pointer);
  reinterpret_cast<void (*)(const Handover*)>(plan.entry)(&plan.handover);
  return 1;
}

/// The restorer's stack. The image's entry point also runs on it.
alignas(page) std::array<std::byte, 64 * page> stack;

}  // namespace
}  // namespace ductile::image

extern "C" [[gnu::used]] void begin_restoring(void* initial_stack) {
  using namespace ductile::image;
  cpu::run_on_stack(stack.data() + stack.size(), restore, initial_stack);
}

DUCTILE_PROGRAM_ENTRY(begin_restoring);
