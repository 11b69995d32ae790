#if defined(__x86_64__)

#include "image/cpu/cpu.hpp"

#include <cpuid.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

// Unwinders know a signal frame by these very instructions.
asm(".pushsection .text\n nop\n.hidden ductile_end_signal\n.globl ductile_end_signal\nductile_end_signal:\n"
    " movq $15, %rax\n syscall\n.popsection");
extern "C" [[gnu::visibility("hidden")]] void ductile_end_signal();

namespace ductile::image::cpu {
namespace {

/// Indices into CpuInfo::features.
enum Word : std::uint8_t { leaf_1_ecx, leaf_7_ebx, leaf_7_ecx, leaf_7_edx, leaf_7_1_eax, extended_ecx };

struct Feature {
  Word word;
  int bit;
  const char* name;
};

/// The instruction sets by which libraries choose their code as they start. The other CPUID bits describe the
/// platform, and may differ after a restart.
constexpr Feature instruction_sets[] = {
    {leaf_1_ecx, 0, "SSE3"},
    {leaf_1_ecx, 1, "PCLMULQDQ"},
    {leaf_1_ecx, 9, "SSSE3"},
    {leaf_1_ecx, 12, "FMA"},
    {leaf_1_ecx, 13, "CMPXCHG16B"},
    {leaf_1_ecx, 19, "SSE4.1"},
    {leaf_1_ecx, 20, "SSE4.2"},
    {leaf_1_ecx, 22, "MOVBE"},
    {leaf_1_ecx, 23, "POPCNT"},
    {leaf_1_ecx, 25, "AES"},
    {leaf_1_ecx, 27, "XSAVE"},
    {leaf_1_ecx, 28, "AVX"},
    {leaf_1_ecx, 29, "F16C"},
    {leaf_1_ecx, 30, "RDRAND"},
    {leaf_7_ebx, 3, "BMI1"},
    {leaf_7_ebx, 5, "AVX2"},
    {leaf_7_ebx, 8, "BMI2"},
    {leaf_7_ebx, 11, "RTM"},
    {leaf_7_ebx, 16, "AVX-512F"},
    {leaf_7_ebx, 17, "AVX-512DQ"},
    {leaf_7_ebx, 18, "RDSEED"},
    {leaf_7_ebx, 19, "ADX"},
    {leaf_7_ebx, 21, "AVX-512 IFMA"},
    {leaf_7_ebx, 23, "CLFLUSHOPT"},
    {leaf_7_ebx, 24, "CLWB"},
    {leaf_7_ebx, 28, "AVX-512CD"},
    {leaf_7_ebx, 29, "SHA"},
    {leaf_7_ebx, 30, "AVX-512BW"},
    {leaf_7_ebx, 31, "AVX-512VL"},
    {leaf_7_ecx, 1, "AVX-512 VBMI"},
    {leaf_7_ecx, 5, "WAITPKG"},
    {leaf_7_ecx, 6, "AVX-512 VBMI2"},
    {leaf_7_ecx, 8, "GFNI"},
    {leaf_7_ecx, 9, "VAES"},
    {leaf_7_ecx, 10, "VPCLMULQDQ"},
    {leaf_7_ecx, 11, "AVX-512 VNNI"},
    {leaf_7_ecx, 12, "AVX-512 BITALG"},
    {leaf_7_ecx, 14, "AVX-512 VPOPCNTDQ"},
    {leaf_7_ecx, 22, "RDPID"},
    {leaf_7_edx, 23, "AVX-512 FP16"},
    {leaf_7_edx, 24, "AMX"},
    {leaf_7_1_eax, 4, "AVX-VNNI"},
    {leaf_7_1_eax, 5, "AVX-512 BF16"},
    {extended_ecx, 5, "LZCNT"},
    {extended_ecx, 6, "SSE4A"},
    {extended_ecx, 11, "XOP"},
    {extended_ecx, 16, "FMA4"},
};

struct Leaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

Leaf ask(unsigned leaf, unsigned part = 0) {
  Leaf answer;
  __get_cpuid_count(leaf, part, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
  return answer;
}

}  // namespace

int read_process_registers(ProcessRegisters& registers) {
  // A kernel that does not know this request has no part that needs a permission.
  constexpr int get_permitted_parts = 0x1022;
  ::syscall(SYS_arch_prctl, get_permitted_parts, &registers.permitted_parts);
  return 0;
}

/// movabs $target, %rax; jmp *%rax
Stub make_jump(std::uint64_t target) {
  return std::bit_cast<Stub>(std::array{target << 16 | 0xb848, target >> 48 | 0xe0ff'0000});
}

/// mov $number, %eax; syscall; ret
Stub make_system_call(long number) {
  return std::bit_cast<Stub>(
      std::array<std::uint64_t, 2>{0xc305'0f00'0000'00b8 | static_cast<std::uint64_t>(number) << 8});
}

SignalAction action_for(void* handler, std::uint64_t flags) {
  constexpr std::uint64_t has_restorer = 0x0400'0000;
  return {handler, flags | has_restorer, ductile_end_signal, ~std::uint64_t{0}};
}

const char* find_missing_right(const ProcessRegisters& /*registers*/) {
  return nullptr;
}

CpuInfo describe() {
  const Leaf seventh = ask(7);
  CpuInfo processor{
      .architecture = EM_X86_64,
      .features = {ask(1).ecx, seventh.ebx, seventh.ecx, seventh.edx, ask(7, 1).eax, ask(0x8000'0001).ecx}};
  if ((processor.features[leaf_1_ecx] & bit_OSXSAVE) != 0) {
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    asm("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    processor.state_parts = std::uint64_t{high} << 32 | low;
    processor.state_size = ask(0xd).ebx;
  }
  return processor;
}

const char* find_missing_feature(const CpuInfo& saved, const CpuInfo& here, bool takes_more_registers) {
  if (saved.architecture != here.architecture) {
    return "the same architecture";
  }
  for (const Feature& feature : instruction_sets) {
    if (((saved.features[feature.word] & ~here.features[feature.word]) >> feature.bit & 1) != 0) {
      return feature.name;
    }
  }
  // No program depends on the registers of MPX or of protection keys.
  constexpr std::uint64_t dispensable_parts = 0b10'0001'1000;
  if (takes_more_registers ? (saved.state_parts & ~here.state_parts & ~dispensable_parts) != 0
                           : saved.state_parts != here.state_parts || saved.state_size != here.state_size) {
    return "the same set of registers";
  }
  return nullptr;
}

}  // namespace ductile::image::cpu

#endif
