#if defined(__aarch64__)

#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "image/cpu/cpu.hpp"
#include "os/page_size.hpp"

namespace ductile::image::cpu {
namespace {

/// Indices into CpuInfo::features. Each of Linux's two words of capabilities takes two.
enum Word : std::uint8_t { capabilities = 0, more_capabilities = 2, zeroed_block = 4, kernel_page };

struct Feature {
  Word word;
  std::uint64_t bits;
  const char* name;
};

constexpr std::uint64_t address_signing = 1 << 30;
/// These describe the platform: the event stream, the readable id registers, and the control of speculation.
constexpr std::uint64_t of_platform = 1 << 2 | 1 << 11 | 1 << 28;

constexpr Feature instruction_sets[] = {
    {capabilities, 1 << 8, "LSE atomics"},
    {capabilities, 1 << 22, "SVE"},
    {capabilities, address_signing, "pointer authentication"},
    {more_capabilities, 1 << 1, "SVE2"},
    {more_capabilities, 1 << 23, "SME"},
    {capabilities, ~of_platform, "all the extensions that it has seen in /proc/cpuinfo"},
    {more_capabilities, ~std::uint64_t{0}, "all the extensions that it has seen in /proc/cpuinfo"},
};

std::uint64_t word_of(const CpuInfo& processor, Word word) {
  return std::uint64_t{processor.features[word + 1]} << 32 | processor.features[word];
}

/// The requests of prctl for a kind of vector.
struct VectorKind {
  int set;
  int get;
};
constexpr VectorKind sve{50, 51};
constexpr VectorKind sme{63, 64};
constexpr int set_enabled_keys = 60;
constexpr int get_enabled_keys = 61;

/// It leaves errno alone.
long call_prctl(std::uint64_t request, std::uint64_t first = 0, std::uint64_t second = 0) {
  return os::raw_system_call(SYS_prctl, {request, first, second});
}

/// One bit for each multiple of 16 bytes. Linux gives the longest that it has, up to the one asked for.
std::uint32_t list_vector_lengths(VectorKind kind) {
  const long present = call_prctl(kind.get);
  if (present < 0) {
    return 0;
  }
  std::uint32_t lengths = 0;
  for (int wanted = 256; wanted > 0;) {
    const int length = static_cast<int>(std::max(call_prctl(kind.set, wanted), 0L) & 0xffff);
    lengths |= 1U << length / 16;
    wanted = std::min(wanted, length) - 16;
  }
  call_prctl(kind.set, present);
  return lengths;
}

int stop_for_parent(void* /*unused*/) {
  const long result = os::raw_system_call(SYS_ptrace, {PTRACE_TRACEME});
  if (result == 0) {
    os::raw_system_call(SYS_kill, {static_cast<std::uint64_t>(os::raw_system_call(SYS_getpid, {})), SIGSTOP});
  }
  return static_cast<int>(-result);
}

/// Starts a child that shares this memory and ends with no signal. Returns its pid, or -1.
pid_t start_helper(int (*function)(void*), std::span<std::byte> stack, void* argument) {
  return ::clone(function, stack.data() + stack.size(), CLONE_VM | CLONE_UNTRACED, argument);
}

/// Returns its status, which is that of a kill if it cannot be had.
int wait_for_helper(pid_t helper) {
  int status = SIGKILL;
  while (os::raw_system_call(SYS_wait4, {static_cast<std::uint64_t>(helper),
                                         reinterpret_cast<std::uint64_t>(&status), __WALL}) == -EINTR) {
  }
  return status;
}

/// Returns 0 or an error number.
int trace_for_keys(void* registers) {
  const std::uint64_t all_signals = ~std::uint64_t{0};
  os::raw_system_call(SYS_rt_sigprocmask,
                      {SIG_SETMASK, reinterpret_cast<std::uint64_t>(&all_signals), 0, sizeof all_signals});
  alignas(16) std::array<std::byte, 2 * kibibyte> stack;
  const pid_t child = start_helper(stop_for_parent, stack, nullptr);
  if (child < 0) {
    return errno;
  }
  const auto tracee = static_cast<std::uint64_t>(child);
  const int status = wait_for_helper(child);
  if (!WIFSTOPPED(status)) {
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  }
  const long result = transfer_keys(PTRACE_GETREGSET, tracee, *static_cast<ProcessRegisters*>(registers));
  os::raw_system_call(SYS_kill, {tracee, SIGKILL});
  wait_for_helper(child);
  return static_cast<int>(-result);
}

}  // namespace

/// Only a tracer can read the keys, and a child has those of its parent. A tracer gets SIGCHLD, so it is a
/// child too.
int read_process_registers(ProcessRegisters& registers) {
  if ((::getauxval(AT_HWCAP) & address_signing) == 0) {
    return 0;
  }
  alignas(16) std::array<std::byte, 4 * kibibyte> stack;
  const pid_t tracer = start_helper(trace_for_keys, stack, &registers);
  if (tracer < 0) {
    return -1;
  }
  const int status = wait_for_helper(tracer);
  errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  return errno == 0 ? 0 : -1;
}

const char* find_missing_right(const ProcessRegisters& registers) {
  static const bool can_trace = [] {
    ProcessRegisters own;
    return read_process_registers(own) == 0;
  }();
  return can_trace || registers.address_keys == ProcessRegisters().address_keys
             ? nullptr
             : "ptrace its own child, which is the only way to the keys of pointer authentication";
}

ThreadModes ThreadModes::read() {
  const auto get = [](int request) { return static_cast<int>(call_prctl(request)); };
  return {get(sve.get), get(sme.get), get(get_enabled_keys)};
}

// Its return address must not be signed, since the key for that may be turned off meanwhile.
[[gnu::flatten, gnu::target("branch-protection=none")]] void ThreadModes::restore() const {
  constexpr int address_keys = 15;
  for (const auto& [kind, length] : {std::pair(sve, sve_length), std::pair(sme, sme_length)}) {
    if (length >= 0) {
      call_prctl(kind.set, length);
    }
  }
  if (enabled_keys >= 0) {
    call_prctl(set_enabled_keys, address_keys, enabled_keys);
  }
}

// A signal frame lists its parts, and the loader saves only the registers that all processors have.
bool prepare_for_more_registers() {
  return true;
}
void note_register_layout() {}
void adapt_to_registers() {}
void prepare_to_return_through(ucontext_t& /*frame*/) {}

/// ldr x16, target; br x16
Stub make_jump(std::uint64_t target) {
  return std::bit_cast<Stub>(std::array{std::uint64_t{0xd61f'0200'5800'0050}, target});
}

/// mov x8, number; svc 0; ret
Stub make_system_call(long number) {
  return std::bit_cast<Stub>(std::array<std::uint32_t, 4>{
      0xd280'0008 | static_cast<std::uint32_t>(number) << 5, 0xd400'0001, 0xd65f'03c0});
}

SignalAction action_for(void* handler, std::uint64_t flags) {
  return {.handler = handler, .flags = flags, .mask = ~std::uint64_t{0}};
}

CpuInfo describe() {
  CpuInfo processor{.architecture = EM_AARCH64,
                    .state_size = list_vector_lengths(sve),
                    .state_parts = list_vector_lengths(sme)};
  for (const auto& [word, type] :
       {std::pair(capabilities, AT_HWCAP), std::pair(more_capabilities, AT_HWCAP2)}) {
    processor.features[word] = static_cast<std::uint32_t>(::getauxval(type));
    processor.features[word + 1] = static_cast<std::uint32_t>(::getauxval(type) >> 32);
  }
  std::uint64_t zeroing = 0;
  asm("mrs %0, dczid_el0" : "=r"(zeroing));
  processor.features[zeroed_block] = static_cast<std::uint32_t>(zeroing);
  processor.features[kernel_page] = static_cast<std::uint32_t>(os::page_size());
  return processor;
}

const char* find_missing_feature(const CpuInfo& saved, const CpuInfo& here, bool /*takes_more_registers*/) {
  if (saved.architecture != here.architecture) {
    return "the same architecture";
  }
  if (saved.features[kernel_page] != here.features[kernel_page]) {
    const std::uint32_t size = saved.features[kernel_page];
    return size == 4 * kibibyte    ? "a kernel for pages of 4 KiB"
           : size == 64 * kibibyte ? "a kernel for pages of 64 KiB"
                                   : "a kernel for pages of 16 KiB";
  }
  for (const Feature& feature : instruction_sets) {
    if ((word_of(saved, feature.word) & ~word_of(here, feature.word) & feature.bits) != 0) {
      return feature.name;
    }
  }
  // glibc has chosen its memset by the size of the block that `dc zva` clears.
  if (saved.features[zeroed_block] != here.features[zeroed_block]) {
    return "the same size of cache lines";
  }
  // A loop that was interrupted has counted on the vectors' length, which each thread may have chosen.
  if ((saved.state_size & ~here.state_size) != 0 || (saved.state_parts & ~here.state_parts) != 0) {
    return "vectors of the same lengths";
  }
  return nullptr;
}

}  // namespace ductile::image::cpu

#endif
