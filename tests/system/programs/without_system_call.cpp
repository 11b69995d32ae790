// Runs a command as a container would, with one system call forbidden.
//
// Usage: without_system_call CALL|locks|netlink|new COMMAND...
//
// With `locks`, all calls for file locks fail as they do on Lustre without `flock`. With `new`, all that
// Linux has gained since 4.18 is unknown.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string_view>
#include <vector>

namespace {

using Rules = std::vector<sock_filter>;

void refuse_if(Rules& rules, std::uint32_t value, std::uint32_t error) {
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1));
  rules.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | error));
}

void refuse_locks(Rules& rules) {
  refuse_if(rules, SYS_flock, ENOSYS);
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 1, 0));
  rules.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
  rules.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])));
  for (const int command : {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW}) {
    refuse_if(rules, command, ENOSYS);
  }
}

void refuse_netlink(Rules& rules) {
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3));
  rules.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[0])));
  refuse_if(rules, AF_NETLINK, EAFNOSUPPORT);
}

void refuse_new_calls(Rules& rules) {
  constexpr std::uint32_t first_new_call = 424;
  constexpr std::uint32_t first_new_advice = 20;
  constexpr std::uint32_t hardware_poison = 100;
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first_new_call, 0, 1));
  rules.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS));
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 4));
  rules.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])));
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, hardware_poison, 2, 0));
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first_new_advice, 0, 1));
  rules.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EINVAL));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string_view, std::uint32_t> calls{{"kcmp", SYS_kcmp},
                                                        {"membarrier", SYS_membarrier},
                                                        {"process_vm_readv", SYS_process_vm_readv},
                                                        {"process_vm_writev", SYS_process_vm_writev},
                                                        {"ptrace", SYS_ptrace}};
  Rules rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const std::map<std::string_view, void (*)(Rules&)> kinds{
      {"locks", refuse_locks}, {"netlink", refuse_netlink}, {"new", refuse_new_calls}};
  kinds.contains(argv[1]) ? kinds.at(argv[1])(rules) : refuse_if(rules, calls.at(argv[1]), EPERM);
  rules.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(rules.size()), rules.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    ::execvp(argv[2], argv + 2);
  }
  std::perror("without_system_call");
  return 1;
}
