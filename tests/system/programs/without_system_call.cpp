// Runs a command as a container would, with one system call forbidden.
//
// Usage: without_system_call kcmp|membarrier|process_vm_readv|process_vm_writev COMMAND...

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string_view>

int main(int /*argc*/, char** argv) {
  const std::map<std::string_view, std::uint32_t> calls{{"kcmp", SYS_kcmp},
                                                        {"membarrier", SYS_membarrier},
                                                        {"process_vm_readv", SYS_process_vm_readv},
                                                        {"process_vm_writev", SYS_process_vm_writev}};
  const std::uint32_t call = calls.at(argv[1]);
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    ::execvp(argv[2], argv + 2);
  }
  std::perror("without_system_call");
  return 1;
}
