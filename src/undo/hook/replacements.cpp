// The C library's thin functions, written anew on top of the interception.

#include "undo/hook/replacements.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

#include <cerrno>

#include "os/new_kernel_calls.hpp"
#include "undo/hook/identities.hpp"
#include "undo/hook/interception.hpp"

namespace ductile::undo::hook {
namespace {

constinit LibraryServices services{.test_cancel = [] {}};

enum class Cancellation : bool { never, point };

long enter_kernel_cancellably(const Call& call) {
  int type = 0;
  services.set_cancel_type(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  const long result = enter_kernel(call);
  services.set_cancel_type(type, &type);
  return result;
}

long intercept(const Call& call, Cancellation cancellation) {
  const auto proceed = cancellation == Cancellation::point ? enter_kernel_cancellably : enter_kernel;
  if ((call.number == SYS_wait4 || call.number == SYS_waitid) && pid_translation.wait_for_child != nullptr) {
    return pid_translation.wait_for_child(call.number, call.arguments,
                                          [](long number, const std::array<long, 6>& arguments) {
                                            return enter_kernel_cancellably({number, arguments});
                                          });
  }
  if (takes_path(call.number)) {
    return intercept_by_path(call, proceed);
  }
  const std::optional<long> result = intercept_by_descriptor(call);
  return result ? *result : proceed(call);
}

long intercept_and_translate(const Call& call, Cancellation cancellation) {
  const long result = intercept(call, cancellation);
  if (!is_error(result)) {
    translate_identity(call);
  }
  return result;
}

/// Returns as the C library does.
long conclude(long result) {
  if (is_error(result)) {
    *services.errno_location() = static_cast<int>(-result);
    return -1;
  }
  return result;
}

/// A change of a file is never cancelled half-way, so a pending cancellation is acted on first.
long answer(const Call& call, Cancellation cancellation = Cancellation::never) {
  if (cancellation == Cancellation::point && call.number != SYS_close) {
    services.test_cancel();
  }
  return conclude(intercept_and_translate(call, cancellation));
}

long replace_write(long file, long bytes, long size, long /*unused*/, long /*unused*/, long /*unused*/) {
  const Call call{SYS_write, {file, bytes, size}};
  services.test_cancel();
  const std::optional<long> result = intercept_write(call);
  return conclude(result ? *result : enter_kernel_cancellably(call));
}

/// For a function that takes the system call's own arguments.
template <long number, Cancellation cancellation = Cancellation::never>
long direct(long first, long second, long third, long fourth, long fifth, long sixth) {
  return answer({number, {first, second, third, fourth, fifth, sixth}}, cancellation);
}

/// For a function that takes a path, by the system call that takes a directory before it. Only that form
/// exists on all processors. `flags` follow the function's `count` other arguments.
template <long number, int count, long flags = 0>
long in_working_directory(long path, long first, long second, long /*unused*/, long /*unused*/,
                          long /*unused*/) {
  Call call{number, {AT_FDCWD, path, first, second}};
  call.arguments[2 + count] = flags;
  return answer(call);
}

template <long number>
long with_two_paths(long from, long to, long /*unused*/, long /*unused*/, long /*unused*/, long /*unused*/) {
  return answer({number, {AT_FDCWD, from, AT_FDCWD, to}});
}

long replace_symlink(long target, long path, long /*unused*/, long /*unused*/, long /*unused*/,
                     long /*unused*/) {
  return answer({SYS_symlinkat, {target, AT_FDCWD, path}});
}

long replace_dup2(long from, long to, long /*unused*/, long /*unused*/, long /*unused*/, long /*unused*/) {
  if (static_cast<int>(from) != static_cast<int>(to)) {
    return answer({SYS_dup3, {from, to}});
  }
  return answer({SYS_fcntl, {from, F_GETFD}}) < 0 ? -1 : to;
}

/// For __xstat and its kin, which are called by programs built against glibc before 2.33.
template <Function* function>
long versioned(long /*version*/, long first, long second, long third, long fourth, long /*unused*/) {
  return function(first, second, third, fourth, 0, 0);
}

template <Cancellation cancellation>
long replace_open(long path, long flags, long mode, long /*unused*/, long /*unused*/, long /*unused*/) {
  return answer({SYS_openat, {AT_FDCWD, path, flags, mode}}, cancellation);
}

long replace_creat(long path, long mode, long /*unused*/, long /*unused*/, long /*unused*/, long /*unused*/) {
  return answer({SYS_openat, {AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode}}, Cancellation::point);
}

long replace_pwritev2(long file, long parts, long count, long offset, long flags, long /*unused*/) {
  return answer({SYS_pwritev2, {file, parts, count, offset, 0, flags}}, Cancellation::point);
}

long replace_futimens(long file, long times, long /*unused*/, long /*unused*/, long /*unused*/,
                      long /*unused*/) {
  return answer({SYS_utimensat, {file, 0, times, 0}});
}

long set_times(long directory, long path, long times, long flags) {
  constexpr long nanoseconds_per_microsecond = 1000;
  std::array<timespec, 2> exact{};
  for (std::size_t index = 0; times != 0 && index < exact.size(); ++index) {
    const timeval& time = reinterpret_cast<const timeval*>(times)[index];
    exact[index] = {time.tv_sec, time.tv_usec * nanoseconds_per_microsecond};
  }
  return answer(
      {SYS_utimensat, {directory, path, times != 0 ? reinterpret_cast<long>(exact.data()) : 0, flags}});
}

long replace_futimes(long file, long times, long /*unused*/, long /*unused*/, long /*unused*/,
                     long /*unused*/) {
  return set_times(file, 0, times, 0);
}

long replace_utimes(long path, long times, long /*unused*/, long /*unused*/, long /*unused*/,
                    long /*unused*/) {
  return set_times(AT_FDCWD, path, times, 0);
}

long replace_utime(long path, long times, long /*unused*/, long /*unused*/, long /*unused*/,
                   long /*unused*/) {
  if (times == 0) {
    return set_times(AT_FDCWD, path, 0, 0);
  }
  const auto& [access, change] = *reinterpret_cast<const utimbuf*>(times);
  const std::array<timeval, 2> exact{{{access, 0}, {change, 0}}};
  return set_times(AT_FDCWD, path, reinterpret_cast<long>(exact.data()), 0);
}

long replace_lutimes(long path, long times, long /*unused*/, long /*unused*/, long /*unused*/,
                     long /*unused*/) {
  return set_times(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

long replace_futimesat(long directory, long path, long times, long /*unused*/, long /*unused*/,
                       long /*unused*/) {
  return set_times(directory, path, times, 0);
}

/// Before glibc 2.33, mknod and mkfifo lead to these two.
long replace_xmknodat(long /*version*/, long directory, long path, long mode, long device, long /*unused*/) {
  return answer({SYS_mknodat, {directory, path, mode, *reinterpret_cast<const long*>(device)}});
}

long replace_xmknod(long version, long path, long mode, long device, long /*unused*/, long /*unused*/) {
  return replace_xmknodat(version, AT_FDCWD, path, mode, device, 0);
}

long replace_fexecve(long file, long words, long variables, long /*unused*/, long /*unused*/,
                     long /*unused*/) {
  return answer({SYS_execveat, {file, reinterpret_cast<long>(""), words, variables, AT_EMPTY_PATH}});
}

long replace_waitpid(long pid, long status, long options, long /*unused*/, long /*unused*/, long /*unused*/) {
  return answer({SYS_wait4, {pid, status, options}}, Cancellation::point);
}

long replace_wait(long status, long /*unused*/, long /*unused*/, long /*unused*/, long /*unused*/,
                  long /*unused*/) {
  return replace_waitpid(-1, status, 0, 0, 0, 0);
}

long replace_wait4(long pid, long status, long options, long usage, long /*unused*/, long /*unused*/) {
  return answer({SYS_wait4, {pid, status, options, usage}}, Cancellation::point);
}

long replace_waitid(long type, long id, long information, long options, long /*unused*/, long /*unused*/) {
  return answer({SYS_waitid, {type, id, information, options}}, Cancellation::point);
}

long replace_mremap(long address, long old_size, long size, long flags, long target, long /*unused*/) {
  return answer({SYS_mremap, {address, old_size, size, flags, (flags & MREMAP_FIXED) != 0 ? target : 0}});
}

/// The system call fails on a processor without keys, even if it is given none.
long replace_pkey_mprotect(long address, long size, long rights, long key, long /*unused*/, long /*unused*/) {
  return answer(
      {static_cast<int>(key) == -1 ? SYS_mprotect : SYS_pkey_mprotect, {address, size, rights, key}});
}

long replace_fcntl(long file, long word, long argument, long /*unused*/, long /*unused*/, long /*unused*/) {
  const int command = static_cast<int>(word);
  if (f_owner_ex owner{}; command == F_GETOWN) {
    // A process group is a negative number, which would look like an error.
    const long result = answer({SYS_fcntl, {file, F_GETOWN_EX, reinterpret_cast<long>(&owner)}});
    return result != 0 ? result : owner.type == F_OWNER_PGRP ? -owner.pid : owner.pid;
  }
  const bool waits = command == F_SETLKW || command == F_OFD_SETLKW;
  return answer({SYS_fcntl, {file, command, argument}}, waits ? Cancellation::point : Cancellation::never);
}

long replace_fchmodat(long directory, long path, long mode, long flags, long /*unused*/, long /*unused*/) {
  struct stat status {};
  const Call look{SYS_newfstatat, {directory, path, reinterpret_cast<long>(&status), AT_SYMLINK_NOFOLLOW}};
  if ((flags & AT_SYMLINK_NOFOLLOW) != 0 && answer(look) == 0 && S_ISLNK(status.st_mode)) {
    *services.errno_location() = EOPNOTSUPP;
    return -1;
  }
  return answer({SYS_fchmodat, {directory, path, mode}});
}

/// Before Linux 5.8 the flags cannot be passed on.
long replace_faccessat(long directory, long path, long mode, long flags, long /*unused*/, long /*unused*/) {
  const long result = answer({os::new_call::faccessat2, {directory, path, mode, flags}});
  const bool is_unknown = result != 0 && *services.errno_location() == ENOSYS;
  return is_unknown ? answer({SYS_faccessat, {directory, path, mode}}) : result;
}

/// Where the file system cannot reserve space, writing a byte into each new block does that.
long replace_posix_fallocate(long file, long offset, long size, long /*unused*/, long /*unused*/,
                             long /*unused*/) {
  constexpr long block = 4096;
  long result = intercept({SYS_fallocate, {file, 0, offset, size}}, Cancellation::never);
  struct stat status {};
  if (result != -EOPNOTSUPP || system_call(SYS_fstat, file, &status) != 0) {
    return -result;
  }
  result = 0;
  for (long at = offset + (size - 1) % block; result >= 0 && at < offset + size; at += block) {
    if (at >= status.st_size) {
      result = intercept({SYS_pwrite64, {file, reinterpret_cast<long>(""), 1, at}}, Cancellation::never);
    }
  }
  return result < 0 ? -result : 0;
}

extern "C" [[gnu::used]] long ductile_replace_syscall(long number, long first, long second, long third,
                                                      long fourth, long fifth, long sixth) {
  return number == controls_query ? reinterpret_cast<long>(services.controls)
                                  : answer({number, {first, second, third, fourth, fifth, sixth}});
}

}  // namespace

/// The same function, with the type of the others. A jump leaves the seventh argument where it is.
[[gnu::visibility("hidden")]] Function replace_syscall asm("ductile_replace_syscall");

namespace {

constexpr Cancellation point = Cancellation::point;
constexpr Function* replace_stat = in_working_directory<SYS_newfstatat, 1>;
constexpr Function* replace_lstat = in_working_directory<SYS_newfstatat, 1, AT_SYMLINK_NOFOLLOW>;

constexpr Replacement replacements[] = {
    {"syscall", replace_syscall},
    {"write", replace_write},
    {"__write_nocancel", direct<SYS_write>},
    {"writev", direct<SYS_writev, point>},
    {"pwrite64", direct<SYS_pwrite64, point>},
    {"pwritev", direct<SYS_pwritev, point>},
    {"pwritev2", replace_pwritev2},
    {"sendfile", direct<SYS_sendfile>},
    {"splice", direct<SYS_splice, point>},
    {"copy_file_range", direct<SYS_copy_file_range, point>},
    {"lseek64", direct<SYS_lseek>},
    {"ftruncate", direct<SYS_ftruncate>},
    {"truncate", direct<SYS_truncate>},
    {"fallocate", direct<SYS_fallocate, point>},
    {"posix_fallocate", replace_posix_fallocate},
    {"posix_fallocate64", replace_posix_fallocate},
    {"ioctl", direct<SYS_ioctl>},
    {"mmap", direct<SYS_mmap>},
    {"mremap", replace_mremap},
    {"mprotect", direct<SYS_mprotect>},
    {"pkey_mprotect", replace_pkey_mprotect},

    {"open", replace_open<point>},
    {"__open64_nocancel", replace_open<Cancellation::never>},
    {"openat", direct<SYS_openat, point>},
    {"openat2", direct<os::new_call::openat2, point>},
    {"creat", replace_creat},
    {"close", direct<SYS_close, point>},
    {"__close_nocancel", direct<SYS_close>},
    {"close_range", direct<os::new_call::close_range>},
    {"dup2", replace_dup2},
    {"dup3", direct<SYS_dup3>},
    {"fcntl", replace_fcntl},

    {"rename", with_two_paths<SYS_renameat>},
    {"renameat", direct<SYS_renameat>},
    {"renameat2", direct<SYS_renameat2>},
    {"unlink", in_working_directory<SYS_unlinkat, 0>},
    {"unlinkat", direct<SYS_unlinkat>},
    {"rmdir", in_working_directory<SYS_unlinkat, 0, AT_REMOVEDIR>},
    {"mkdir", in_working_directory<SYS_mkdirat, 1>},
    {"mkdirat", direct<SYS_mkdirat>},
    {"mknodat", direct<SYS_mknodat>},
    {"__xmknod", replace_xmknod},
    {"__xmknodat", replace_xmknodat},
    {"link", with_two_paths<SYS_linkat>},
    {"linkat", direct<SYS_linkat>},
    {"symlink", replace_symlink},
    {"symlinkat", direct<SYS_symlinkat>},

    {"chmod", in_working_directory<SYS_fchmodat, 1>},
    {"fchmod", direct<SYS_fchmod>},
    {"fchmodat", replace_fchmodat},
    {"chown", in_working_directory<SYS_fchownat, 2>},
    {"lchown", in_working_directory<SYS_fchownat, 2, AT_SYMLINK_NOFOLLOW>},
    {"fchown", direct<SYS_fchown>},
    {"fchownat", direct<SYS_fchownat>},
    {"setxattr", direct<SYS_setxattr>},
    {"lsetxattr", direct<SYS_lsetxattr>},
    {"fsetxattr", direct<SYS_fsetxattr>},
    {"removexattr", direct<SYS_removexattr>},
    {"lremovexattr", direct<SYS_lremovexattr>},
    {"fremovexattr", direct<SYS_fremovexattr>},
    {"utime", replace_utime},
    {"utimes", replace_utimes},
    {"utimensat", direct<SYS_utimensat>},
    {"futimens", replace_futimens},
    {"futimes", replace_futimes},
    {"lutimes", replace_lutimes},
    {"futimesat", replace_futimesat},

    {"execve", direct<SYS_execve>},
    {"execveat", direct<SYS_execveat>},
    {"fexecve", replace_fexecve},

    // `system` and `pclose` call these from within the C library, with the pids from before a restart.
    {"wait", replace_wait},
    {"waitpid", replace_waitpid},
    {"wait4", replace_wait4},
    {"waitid", replace_waitid},

    // The functions below change nothing, but must follow a run directory that has moved.
    {"stat", replace_stat},
    {"fstat", direct<SYS_fstat>},
    {"__fxstat", versioned<direct<SYS_fstat>>},
    {"lstat", replace_lstat},
    {"fstatat", direct<SYS_newfstatat>},
    {"__xstat", versioned<replace_stat>},
    {"__lxstat", versioned<replace_lstat>},
    {"__fxstatat", versioned<direct<SYS_newfstatat>>},
    {"statx", direct<SYS_statx>},
    {"statfs", direct<SYS_statfs>},
    {"access", in_working_directory<SYS_faccessat, 1>},
    {"faccessat", replace_faccessat},
    {"readlink", in_working_directory<SYS_readlinkat, 2>},
    {"readlinkat", direct<SYS_readlinkat>},
    {"getxattr", direct<SYS_getxattr>},
    {"listxattr", direct<SYS_listxattr>},
    {"chdir", direct<SYS_chdir>},
};
static_assert(std::size(replacements) <= most_replacements);

}  // namespace

// Its caller saves the vector registers, and so must not take any of this in.
[[gnu::noinline]] bool take_inline_call(Call& call) {
  if (!is_file_call(call.number)) {
    return false;
  }
  call.number = intercept_and_translate(call, Cancellation::never);
  return true;
}

std::span<const Replacement> list_replacements() {
  return replacements;
}

LibraryServices& library_services() {
  return services;
}

}  // namespace ductile::undo::hook
