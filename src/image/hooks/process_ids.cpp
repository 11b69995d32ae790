#include "image/hooks/process_ids.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <span>
#include <tuple>

#include "base/launch_names.hpp"
#include "image/hooks/clocks.hpp"
#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"

namespace ductile::image {
namespace {

struct KnownPid {
  pid_t known;
  /// 0 once the process has been collected.
  std::atomic<pid_t> real;
};

/// Only a restart adds to the table, while no thread of the program runs.
constinit struct {
  std::span<KnownPid> table() { return std::span(room).first(count); }

  pid_t restored;
  std::size_t count;
  std::array<KnownPid, 2 * largest_tree> room;
  std::size_t text_size;
  std::array<char, 16 + 2 * 16 * largest_tree> text;
} pids{};

bool is_own_child(pid_t real) {
  siginfo_t ignored{};
  return call_kernel(SYS_waitid, P_PID, real, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

KnownPid* find_real(pid_t real) {
  const auto found =
      std::ranges::find_if(pids.table(), [&](const KnownPid& entry) { return entry.real == real; });
  return found != pids.table().end() && real > 0 ? &*found : nullptr;
}

bool is_taken(pid_t real) {
  return std::ranges::any_of(pids.table(), [&](const KnownPid& entry) {
    return entry.real != 0 && (entry.known == real || entry.real == real);
  });
}

/// Runs `work`, so that no restart falls between its translation of pids and its system call.
auto with_stable_pids(auto work) {
  const SignalsBlocked blocked;
  return work();
}

/// For a function whose arguments are integers and pointers. `places` has a bit for each that is a pid, and
/// `index` tells the functions apart.
template <int index, unsigned places, bool gives_pid = false>
int with_real_pids(long first, long second, long third, long fourth) {
  return with_stable_pids([&] {
    std::array arguments{first, second, third, fourth};
    for (std::size_t place = 0; place < arguments.size(); ++place) {
      arguments[place] =
          (places >> place & 1) != 0 ? real_pid_of(static_cast<pid_t>(arguments[place])) : arguments[place];
    }
    const int result = std::apply(original<with_real_pids<index, places, gives_pid>>, arguments);
    return gives_pid && result > 0 ? known_pid_of(result) : result;
  });
}

/// For the functions that take a pid or a thread's id. A thread's id is the kernel's already.
pid_t real_id_of_task(pid_t id) {
  const bool is_own_thread =
      call_kernel(SYS_tgkill, os::real_pid(), id, 0) == 0 && id != known_pid_of(os::real_pid());
  return pids.count == 0 || is_own_thread ? id : real_pid_of(id);
}

template <int index>
int with_real_task(pid_t id, long second, long third, long fourth) {
  return original<with_real_task<index>>(id > 0 && pids.count > 0 ? real_id_of_task(id) : id, second, third,
                                         fourth);
}

template <int index>
int with_real_target(int which, id_t who, int priority) {
  const bool is_process = which == PRIO_PROCESS && who > 0 && pids.count > 0;
  return original<with_real_target<index>>(which, is_process ? real_id_of_task(static_cast<pid_t>(who)) : who,
                                           priority);
}

template <int index>
pid_t giving_known_pid() {
  return repeat_if_restarted([] { return known_pid_of(original<giving_known_pid<index>>()); });
}

/// The clock's id holds the known pid, since the program may keep it across restarts.
int cpu_clock_of_process(pid_t known, clockid_t* clock) {
  const int error =
      with_stable_pids([&] { return original<cpu_clock_of_process>(real_pid_of(known), clock); });
  *clock = error == 0 ? ~known * 8 + (*clock & 7) : *clock;
  return error;
}

/// The kernel may give a child the pid that a relative is known by. That child ends at once, and another is
/// made.
pid_t fork_with_free_pid() {
  if (pids.count == 0) {
    return original<fork_with_free_pid>();
  }
  return with_stable_pids([] {
    while (true) {
      const pid_t child = original<fork_with_free_pid>();
      if (child < 0 || !is_taken(child != 0 ? child : os::real_pid())) {
        return child;
      }
      child == 0 ? call_kernel(SYS_exit_group, 0) : call_kernel(SYS_wait4, child);
    }
  });
}

/// Marks the blocking call of `wait_for_child`, in an argument that Linux ignores.
constexpr long peek_marker = 0x4475'6374'696c'65;

/// Makes the call without blocking. Returns its result, and whether it has found a child.
std::pair<long, bool> collect_child(long number, std::array<long, 6> arguments) {
  const bool is_waitid = number == SYS_waitid;
  siginfo_t own{};
  int status = 0;
  if (is_waitid) {
    const bool names_pid =
        static_cast<int>(arguments[0]) == P_PID || static_cast<int>(arguments[0]) == P_PGID;
    arguments[1] = names_pid ? real_pid_of(static_cast<pid_t>(arguments[1])) : arguments[1];
    arguments[2] = arguments[2] != 0 ? arguments[2] : reinterpret_cast<long>(&own);
  } else {
    arguments[0] = real_pid_of(static_cast<pid_t>(arguments[0]));
    arguments[1] = arguments[1] != 0 ? arguments[1] : reinterpret_cast<long>(&status);
  }
  arguments[is_waitid ? 3 : 2] |= WNOHANG;
  long result = os::raw_system_call(number, arguments);
  if (result < 0) {
    return {result, true};
  }
  auto* information = reinterpret_cast<siginfo_t*>(arguments[2]);
  const pid_t real = is_waitid ? information->si_pid : static_cast<pid_t>(result);
  if (KnownPid* entry = find_real(real)) {
    is_waitid ? information->si_pid = entry->known : result = entry->known;
    entry->real = is_own_child(real) ? real : 0;
  }
  return {result, real != 0};
}

/// The arguments of a `waitid` that returns when the program's call would, and collects nothing.
std::array<long, 6> arguments_to_peek(long number, const std::array<long, 6>& arguments, siginfo_t& ignored) {
  const auto room = reinterpret_cast<long>(&ignored);
  if (number == SYS_waitid) {
    const bool names_pid =
        static_cast<int>(arguments[0]) == P_PID || static_cast<int>(arguments[0]) == P_PGID;
    return {arguments[0],
            names_pid ? real_pid_of(static_cast<pid_t>(arguments[1])) : arguments[1],
            room,
            arguments[3] | WNOWAIT,
            0,
            peek_marker};
  }
  const pid_t real = real_pid_of(static_cast<pid_t>(arguments[0]));
  const long id = real != 0 ? std::abs(real) : call_kernel(SYS_getpgid, 0);
  return {real > 0 ? P_PID : real == -1 ? P_ALL : P_PGID,
          id,
          room,
          arguments[2] | WEXITED | WNOWAIT,
          0,
          peek_marker};
}

}  // namespace

Redirections process_id_redirections() {
  const char* inherited = std::getenv(pids_variable);
  for (TextScanner words(inherited != nullptr ? inherited : ""); !words.rest().empty();) {
    const auto known = static_cast<pid_t>(words.number());
    add_known_pid(known, static_cast<pid_t>(words.number()));
  }
  return {
      redirect_to<giving_known_pid<0>>("getpid"),
      redirect_to<giving_known_pid<1>>("getppid"),
      redirect_to<giving_known_pid<2>>("getpgrp"),
      redirect_to<fork_with_free_pid>("fork"),
      redirect_to<with_real_pids<0, 0b1>>("kill"),
      redirect_to<with_real_pids<1, 0b1>>("killpg"),
      redirect_to<with_real_pids<2, 0b1>>("sigqueue"),
      redirect_to<with_real_pids<3, 0b1>>("tgkill"),
      redirect_to<with_real_pids<4, 0b11>>("setpgid"),
      redirect_to<with_real_pids<5, 0b1, true>>("getpgid"),
      redirect_to<with_real_pids<6, 0b1, true>>("getsid"),
      redirect_to<with_real_pids<7, 0b1>>("pidfd_open"),
      redirect_to<with_real_task<0>>("sched_getaffinity"),
      redirect_to<with_real_task<1>>("sched_setaffinity"),
      redirect_to<with_real_task<2>>("sched_getparam"),
      redirect_to<with_real_task<3>>("sched_setparam"),
      redirect_to<with_real_task<4>>("sched_getscheduler"),
      redirect_to<with_real_task<5>>("sched_setscheduler"),
      redirect_to<with_real_task<6>>("prlimit"),
      redirect_to<cpu_clock_of_process>("clock_getcpuclockid"),
      redirect_to<with_real_target<0>>("getpriority"),
      redirect_to<with_real_target<1>>("setpriority"),
  };
}

void take_pids_from(const TreeState& tree) {
  pids.restored = os::real_pid();
  pids.count = pids.text_size = 0;
  for (const TreeState::Process& process : std::span(tree.processes).first(tree.count)) {
    add_known_pid(process.known_pid, process.pid);
  }
}

void add_known_pid(pid_t known, pid_t real) {
  if (pids.count == pids.room.size()) {
    return;
  }
  pids.room[pids.count].known = known;
  pids.room[pids.count++].real = real;
  char* end = &pids.text[pids.text_size];
  end = pids.text_size == 0 ? fmt::format_to(end, "{}=", pids_variable) : end;
  end = fmt::format_to_n(end, &pids.text.back() - end, "{}:{},", known, real).out;
  *end = '\0';
  pids.text_size = end - pids.text.data();
}

const char* pids_as_variable() {
  return pids.text.data();
}

pid_t restored_pid() {
  return pids.restored;
}

bool is_restored_process() {
  return repeat_if_restarted([] { return pids.restored != 0 && pids.restored == os::real_pid(); });
}

bool has_known_pids() {
  return pids.count > 0;
}

pid_t real_pid_of(pid_t known) {
  if (known < -1) {
    return -real_pid_of(-known);
  }
  // Two processes are known by one pid only if `vfork` has happened to give a child that of a relative. A
  // process then means its own child.
  pid_t real = known;
  for (const KnownPid& entry : pids.table()) {
    if (entry.known == known && entry.real != 0 && (real == known || is_own_child(entry.real))) {
      real = entry.real;
    }
  }
  return real != known && find_real(known) == nullptr && is_own_child(known) ? known : real;
}

pid_t known_pid_of(pid_t real) {
  const KnownPid* entry = find_real(std::abs(real));
  return entry == nullptr ? real : real < 0 ? -entry->known : entry->known;
}

void translate_pids(long number, std::array<long, 6>& arguments) {
  constexpr long pidfd_open = 434;
  const auto first = static_cast<pid_t>(arguments[0]);
  switch (pids.count > 0 ? number : -1) {
    case SYS_kill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case pidfd_open:
      arguments[0] = real_pid_of(first);
      break;
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
      arguments[0] = first > 0 ? real_id_of_task(first) : first;
      break;
    default:
      break;
  }
}

long wait_for_child(long number, const std::array<long, 6>& arguments, BlockingCall* block) {
  const bool may_block = (arguments[number == SYS_waitid ? 3 : 2] & WNOHANG) == 0;
  while (true) {
    const auto [result, is_final] = with_stable_pids([&] { return collect_child(number, arguments); });
    if (is_final || !may_block) {
      return result;
    }
    // If a restart has outdated the pid, this fails, and the next round has the new one.
    siginfo_t ignored{};
    if (block(SYS_waitid, arguments_to_peek(number, arguments, ignored)) == -EINTR) {
      return -EINTR;
    }
  }
}

long finish_wait_for_child(long number, const std::array<long, 6>& arguments) {
  return arguments[5] == peek_marker ? -ECHILD : wait_for_child(number, arguments, os::raw_system_call<long>);
}

}  // namespace ductile::image
