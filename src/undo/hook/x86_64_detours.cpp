#if defined(__x86_64__)

#include <cpuid.h>

#include <initializer_list>

#include "undo/hook/detours.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/machine_code.hpp"
#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

struct [[gnu::packed]] NearJump {
  std::uint8_t opcode = 0xe9;
  std::int32_t distance;
};

/// The layout of XSAVE differs among processors, and a blocked call may be restored on another. That of
/// XSAVEC does not.
enum class SavingInstruction : std::uint8_t { unchosen, fxsave, xsave, xsavec };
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

extern "C" [[gnu::used, gnu::target("general-regs-only")]] bool ductile_take_inline_call(Call& call) {
  // The locks of OpenMP's runtimes come here often, and need no register saved.
  if (call.number == SYS_futex) {
    return false;
  }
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
  const bool is_taken = take_inline_call(call);
  if (saving_instruction != SavingInstruction::fxsave) {
    asm volatile("xrstor %0" ::"m"(area), "a"(up_to_avx512), "d"(0));
  } else {
    asm volatile("fxrstor %0" ::"m"(area));
  }
  return is_taken;
}

/// Stands for `syscall`, and so changes only rax, rcx and r11. It clears rcx if it has made the call. The
/// registers that it pushes form a Call.
[[gnu::naked]] void enter_hook() {
  asm(R"(
    pushfq
    cld
    push %rbp
    mov %rsp, %rbp
    .irp name, r9, r8, r10, rdx, rsi, rdi, rax
      push %\name
    .endr
    mov %rsp, %rdi
    and $-16, %rsp
    call ductile_take_inline_call
    movzbl %al, %ecx
    xor $1, %ecx
    lea -56(%rbp), %rsp
    .irp name, rax, rdi, rsi, rdx, r10, r8, r9, rbp
      pop %\name
    .endr
    popfq
    ret
  )");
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

  /// Returns false if an instruction's operand is out of reach from here.
  bool copy(CodeRange code) {
    bool is_in_reach = true;
    for (std::uint64_t next = code.start; next < code.end;) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(next);
      const X86Instruction instruction = *decode_x86(bytes);
      const auto shift = static_cast<std::int64_t>(next - next_address());
      for (int index = 0; index < instruction.size; ++index) {
        if (index != 0 && index == instruction.relative_operand) {
          const std::int64_t distance = read_32_bits(bytes + index) + shift;
          is_in_reach &= distance == static_cast<std::int32_t>(distance);
          put_number(distance, 4);
          index += 3;
        } else {
          put({bytes[index]});
        }
      }
      next += instruction.size;
    }
    return is_in_reach;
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

/// The rest of the last instruction that the jump covers becomes traps, so that the function can still be
/// decoded.
bool write_jump(std::uint64_t from, std::uint64_t to) {
  constexpr std::uint8_t trap = 0xcc;
  std::uint64_t end = from;
  while (end < from + sizeof(NearJump)) {
    end += decode_x86(reinterpret_cast<const std::uint8_t*>(end))->size;
  }
  bool is_written =
      overwrite(from, NearJump{.distance = static_cast<std::int32_t>(to - from - sizeof(NearJump))});
  for (std::uint64_t rest = from + sizeof(NearJump); is_written && rest < end; ++rest) {
    is_written = overwrite(rest, trap);
  }
  return is_written;
}

/// How many bytes a detour has between the instructions before the call, and the call.
constexpr std::uint64_t size_of_way_to_hook = 28;

bool is_covered_by_jump(const InlineCall& call) {
  return call.address < call.code.start + jump_size;
}

}  // namespace

bool divert(const InlineCall& call, std::uint64_t place) {
  if (saving_instruction == SavingInstruction::unchosen) {
    saving_instruction = choose_saving_instruction();
  }
  DetourWriter detour(place);
  const bool has_preparation = detour.copy({call.code.start, call.address});
  // The 128 bytes below the stack pointer are the program's.
  detour.put({0x48, 0x8d, 0x64, 0x24, 0x80});  // lea -128(%rsp), %rsp
  detour.put({0x49, 0xbb});                    // movabs $enter_hook, %r11
  detour.put_number(reinterpret_cast<std::uint64_t>(enter_hook), 8);
  detour.put({0x41, 0xff, 0xd3});                       // call *%r11
  detour.put({0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // lea 128(%rsp), %rsp
  if (is_covered_by_jump(call)) {
    detour.put({0xe3, 2, 0x0f, 0x05});  // jrcxz over the next; syscall
  } else {
    detour.put({0xe3, sizeof(NearJump)});  // jrcxz over the next
    detour.jump_to(call.address);
  }
  const bool has_rest = detour.copy({call.address + system_call_instruction.size(), call.code.end});
  detour.jump_to(call.code.end);
  return has_preparation && has_rest && overwrite(place, detour.code()) && write_jump(call.code.start, place);
}

std::uint64_t address_after_diversion(const InlineCall& call, std::uint64_t place, std::uint64_t address) {
  const std::uint64_t last = is_covered_by_jump(call) ? call.code.end : call.address;
  if (address <= call.code.start || address > last) {
    return address;
  }
  return place + (address - call.code.start) + (address > call.address ? size_of_way_to_hook : 0);
}

}  // namespace ductile::undo::hook

#endif
