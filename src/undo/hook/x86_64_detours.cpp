// `syscall` is too short for a jump, so the `mov` of the call's number is replaced, and the detour has copies
// of the instructions from there on.

#if defined(__x86_64__)

#include <cpuid.h>

#include <initializer_list>

#include "undo/hook/detours.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/machine_code.hpp"
#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

struct [[gnu::packed]] Unaligned {
  std::int32_t value;
};

struct [[gnu::packed]] NearJump {
  std::uint8_t opcode = 0xe9;
  std::int32_t distance;
};

/// mov $number, %eax or mov $number, %rax
bool loads_file_call_number(const std::uint8_t* code) {
  const int opcode_size = code[0] == 0xb8 ? 1 : code[0] == 0x48 && code[1] == 0xc7 && code[2] == 0xc0 ? 3 : 0;
  return opcode_size != 0 && is_file_call(reinterpret_cast<const Unaligned*>(code + opcode_size)->value);
}

/// The layout of XSAVE differs among processors, and a blocked call may be restored on another. That of
/// XSAVEC does not.
enum class SavingInstruction : std::uint8_t { fxsave, xsave, xsavec };
constinit SavingInstruction saving_instruction{};

SavingInstruction choose_saving_instruction() {
  std::array<unsigned, 4> words{};
  auto& [eax, ebx, ecx, edx] = words;
  __cpuid(1, eax, ebx, ecx, edx);
  if ((ecx & bit_OSXSAVE) == 0) {
    return SavingInstruction::fxsave;
  }
  __cpuid_count(13, 1, eax, ebx, ecx, edx);
  return (eax & bit_XSAVEC) != 0 ? SavingInstruction::xsavec : SavingInstruction::xsave;
}

extern "C" [[gnu::used, gnu::target("general-regs-only")]] long ductile_keep_vector_registers(
    const Call& call) {
  constexpr unsigned up_to_avx512 = 0xe7;
  struct alignas(64) {
    std::uint8_t legacy[512];
    volatile std::uint64_t header[8];
    std::uint8_t extended[2112];
  } area;
  for (volatile std::uint64_t& word : area.header) {
    word = 0;
  }
  if (saving_instruction == SavingInstruction::xsavec) {
    asm volatile("xsavec %0" : "+m"(area) : "a"(up_to_avx512), "d"(0));
  } else if (saving_instruction == SavingInstruction::xsave) {
    asm volatile("xsave %0" : "+m"(area) : "a"(up_to_avx512), "d"(0));
  } else {
    asm volatile("fxsave %0" : "+m"(area));
  }
  const long result = intercept_inline_call(call);
  if (saving_instruction != SavingInstruction::fxsave) {
    asm volatile("xrstor %0" ::"m"(area), "a"(up_to_avx512), "d"(0));
  } else {
    asm volatile("fxrstor %0" ::"m"(area));
  }
  return result;
}

/// Stands for `syscall`, and so changes only rax, rcx and r11. The registers that it pushes form a Call.
[[gnu::naked]] void enter_hook() {
  asm("pushfq\n cld\n push %rbp\n mov %rsp, %rbp\n"
      "push %r9\n push %r8\n push %r10\n push %rdx\n push %rsi\n push %rdi\n push %rax\n"
      "mov %rsp, %rdi\n and $-16, %rsp\n call ductile_keep_vector_registers\n lea -48(%rbp), %rsp\n"
      "pop %rdi\n pop %rsi\n pop %rdx\n pop %r10\n pop %r8\n pop %r9\n pop %rbp\n popfq\n ret");
}

class DetourWriter {
 public:
  explicit DetourWriter(std::uint64_t place) : place_(place) {}

  void put(std::initializer_list<std::uint8_t> bytes) {
    for (const std::uint8_t byte : bytes) {
      code_[size_++] = byte;
    }
  }

  void put_number(std::uint64_t number, int size) {
    for (int index = 0; index < size; ++index) {
      put({static_cast<std::uint8_t>(number >> 8 * index)});
    }
  }

  /// Returns false if the instruction's operand is out of reach from here.
  bool copy(std::uint64_t address, X86Instruction instruction) {
    const auto shift = static_cast<std::int64_t>(address - next_address());
    auto& operand = *reinterpret_cast<Unaligned*>(&code_[size_ + instruction.relative_operand]);
    for (int index = 0; index < instruction.size; ++index) {
      put({reinterpret_cast<const std::uint8_t*>(address)[index]});
    }
    if (instruction.relative_operand == 0) {
      return true;
    }
    const std::int64_t distance = operand.value + shift;
    operand.value = static_cast<std::int32_t>(distance);
    return operand.value == distance;
  }

  void jump_to(std::uint64_t target) {
    const std::uint64_t distance = target - next_address() - sizeof(NearJump);
    put({NearJump().opcode});
    put_number(distance, 4);
  }

  const Detour& code() const { return code_; }

 private:
  std::uint64_t next_address() const { return place_ + size_; }

  std::uint64_t place_;
  Detour code_{};
  std::size_t size_ = 0;
};

std::optional<X86Instruction> instruction_at(std::uint64_t address) {
  return decode_x86(reinterpret_cast<const std::uint8_t*>(address));
}

}  // namespace

bool seems_to_be_file_call(const std::uint8_t* instruction) {
  for (int distance = sizeof(NearJump); distance <= longest_preparation; ++distance) {
    const std::uint8_t* load = instruction - distance;
    if ((distance >= 7 || *load == 0xb8) && loads_file_call_number(load)) {
      return true;
    }
  }
  return false;
}

// Only a decoding from the function's start tells instructions from the bytes within them. One that does not
// end with the function has run into data.
CodeRange find_inline_call(CodeRange function, std::uint64_t address) {
  CodeRange call;
  std::uint64_t load = 0;
  std::uint64_t next = function.start;
  while (next < function.end) {
    const std::optional<X86Instruction> instruction = instruction_at(next);
    if (!instruction) {
      return {};
    }
    if (next == address && address - load <= longest_preparation) {
      call = {load, address + system_call_instruction.size()};
    } else if (instruction->transfers_control) {
      load = 0;
    } else if (loads_file_call_number(reinterpret_cast<const std::uint8_t*>(next))) {
      load = next;
    }
    next += instruction->size;
  }
  return next == function.end ? call : CodeRange{};
}

bool divert(CodeRange call, std::uint64_t place) {
  saving_instruction = choose_saving_instruction();
  DetourWriter detour(place);
  for (std::uint64_t next = call.start; next < call.end - system_call_instruction.size();) {
    const X86Instruction instruction = *instruction_at(next);
    if (!detour.copy(next, instruction)) {
      return false;
    }
    next += instruction.size;
  }
  // The 128 bytes below the stack pointer are the program's.
  detour.put({0x48, 0x8d, 0x64, 0x24, 0x80});  // lea -128(%rsp), %rsp
  detour.put({0x49, 0xbb});                    // movabs $enter_hook, %r11
  detour.put_number(reinterpret_cast<std::uint64_t>(enter_hook), 8);
  detour.put({0x41, 0xff, 0xd3});                       // call *%r11
  detour.put({0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // lea 128(%rsp), %rsp
  detour.jump_to(call.end);
  const NearJump jump{.distance = static_cast<std::int32_t>(place - call.start - sizeof jump)};
  return overwrite(place, detour.code()) && overwrite(call.start, jump);
}

}  // namespace ductile::undo::hook

#endif
