// Runs a command as a container would, with the system call kcmp forbidden.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>

int main(int /*argc*/, char** argv) {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_kcmp, 0, 1),
                                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    ::execvp(argv[1], argv + 1);
  }
  std::perror("without_kcmp");
  return 1;
}
