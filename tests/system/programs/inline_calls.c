// Changes files by system calls that pass the C library, as a library and as a program.

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TEXT(number) #number

#if defined(__x86_64__)
// The second instruction is longer than the jump that is to take its place.
#define LOAD(number) "mov $" TEXT(number) ", %%eax\n mov $0, %%r11d\n"
#define CALL(number, first, second, third, fourth)                                           \
  __extension__({                                                                            \
    register long r10 __asm__("r10") = (long)(fourth);                                       \
    long result;                                                                             \
    __asm__ volatile(LOAD(number) "syscall"                                                  \
                     : "=a"(result)                                                          \
                     : "D"((long)(first)), "S"((long)(second)), "d"((long)(third)), "r"(r10) \
                     : "rcx", "r11", "memory");                                              \
    result;                                                                                  \
  })
#else
#define LOAD(number) "mov x8, " TEXT(number) "\n"
#define CALL(number, first, second, third, fourth)                                                  \
  __extension__({                                                                                   \
    register long x0 __asm__("x0") = (long)(first);                                                 \
    register long x1 __asm__("x1") = (long)(second);                                                \
    register long x2 __asm__("x2") = (long)(third);                                                 \
    register long x3 __asm__("x3") = (long)(fourth);                                                \
    __asm__ volatile(LOAD(number) "svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3) : "x8", "memory"); \
    x0;                                                                                             \
  })
#endif

static const char removed[] __asm__("removed_name") __attribute__((used)) = "removed";

/// Removes a file, with an address relative to the code among the call's instructions. Returns whether the
/// call has left alone all that the kernel does.
static int remove_with_live_registers(void) {
  typedef long Pair __attribute__((vector_size(16)));
  Pair kept = {12, 34};
  long below_stack = 56;
  long carry = 0;
#if defined(__x86_64__)
  long directory = AT_FDCWD;
  __asm__ volatile("sub $256, %%rsp\n mov %[below], -8(%%rsp)\n stc\n" LOAD(SYS_unlinkat)
                   "lea removed_name(%%rip), %%rsi\n mov $0, %%edx\n syscall\n"
                   "adc %%rax, %[carry]\n mov -8(%%rsp), %[below]\n add $256, %%rsp"
                   : [carry] "+r"(carry), [below] "+r"(below_stack), "+x"(kept), "+D"(directory)
                   :
                   : "rax", "rcx", "rdx", "rsi", "r11", "memory", "cc");
#else
  register long directory __asm__("x3") = AT_FDCWD;
  __asm__ volatile("cmp x3, x3\n" LOAD(SYS_unlinkat)
                   "mov x0, x3\n adrp x1, removed_name\n add x1, x1, :lo12:removed_name\n mov x2, 0\n svc 0\n"
                   "adc %[carry], %[carry], x0"
                   : [carry] "+r"(carry), "+r"(below_stack), "+w"(kept), "+r"(directory)
                   :
                   : "x0", "x1", "x2", "x8", "memory", "cc");
#endif
  return carry == 1 && below_stack == 56 && kept[0] == 12 && kept[1] == 34 && directory == AT_FDCWD;
}

/// The bytes of a `write` lie within an instruction, and must stay.
static int keeps_lookalike(void) {
  static const volatile long halves[] = {0x050f00, 0x000001b8};
  long bytes = 0x050f00000001b8;
  __asm__("" : "+r"(bytes));
  return bytes == (halves[0] << 32 | halves[1]);
}

/// As in an unoptimised build, any number may come here.
__attribute__((noinline)) static long call_by_number(volatile long number, long first, const char* second,
                                                     long third) {
#if defined(__x86_64__)
  long result = number;
  __asm__ volatile("syscall" : "+a"(result) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
  return result;
#else
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = first;
  register const char* x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
#endif
}

__attribute__((visibility("default"))) int change_files(void) {
  const long overwritten = CALL(SYS_openat, AT_FDCWD, "overwritten", O_WRONLY, 0);
  const int has_overwritten = call_by_number(SYS_write, overwritten, "new", 3) == 3;
  CALL(SYS_close, overwritten, 0, 0, 0);
  const long created = CALL(SYS_openat, AT_FDCWD, "created", O_WRONLY | O_CREAT | O_EXCL, 0600);
  const int has_created = CALL(SYS_write, created, "result", 6, 0) == 6;
  CALL(SYS_close, created, 0, 0, 0);
  return has_overwritten && has_created &&
         CALL(SYS_renameat, AT_FDCWD, "renamed", AT_FDCWD, "replaced") == 0 && remove_with_live_registers() &&
         keeps_lookalike() && call_by_number(SYS_getuid, 0, 0, 0) == getuid();
}

/// The call has no room for a jump before it, and its number comes from the caller.
long crowded_call(long first, long second, long third, long fourth, long number);
#if defined(__x86_64__)
__asm__(
    ".pushsection .text\n .hidden crowded_call\n crowded_call: .cfi_startproc\n"
    "mov %rcx, %r10\n mov %r8, %rax\n jmp 1f\n 1: syscall\n cmp $-4096, %rax\n ret\n"
    ".cfi_endproc\n .popsection");
#else
__asm__(
    ".pushsection .text\n .hidden crowded_call\n crowded_call: .cfi_startproc\n"
    "mov x8, 98\n cbz x4, 1f\n mov x8, x4\n 1: svc 0\n ret\n"
    ".cfi_endproc\n .popsection");
#endif

static _Atomic int is_woken;
static pthread_t waiters[2];

/// Linux repeats an interrupted wait that has no time limit, and fails one that has.
static void* wait_for_waking(void* limit) {
  while (!is_woken) {
    crowded_call((long)&is_woken, FUTEX_WAIT, 0, (long)limit, SYS_futex);
  }
  return NULL;
}

__attribute__((visibility("default"))) void start_waiting(void) {
  static struct timespec an_hour = {.tv_sec = 3600};
  pthread_create(&waiters[0], NULL, wait_for_waking, NULL);
  pthread_create(&waiters[1], NULL, wait_for_waking, &an_hour);
}

__attribute__((visibility("default"))) int wake_and_truncate(const char* path) {
  is_woken = 1;
  crowded_call((long)&is_woken, FUTEX_WAKE, 2, 0, SYS_futex);
  return pthread_join(waiters[0], NULL) == 0 && pthread_join(waiters[1], NULL) == 0 &&
         crowded_call((long)path, 0, 0, 0, SYS_truncate) == 0;
}

int main(void) {
  return change_files() ? 0 : 1;
}
