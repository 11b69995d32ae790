// A branch takes the place of `svc` itself.

#if defined(__aarch64__)

#include "undo/hook/detours.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/machine_code.hpp"

namespace ductile::undo::hook {
namespace {

constexpr int instruction_size = system_call_instruction.size();

std::uint32_t word_at(const std::uint8_t* code) {
  return code[0] | code[1] << 8 | code[2] << 16 | static_cast<std::uint32_t>(code[3]) << 24;
}

std::uint32_t branch(std::uint64_t from, std::uint64_t to) {
  return 0x1400'0000 | ((to - from) >> 2 & 0x03ff'ffff);
}

struct DetourCode {
  std::uint32_t push = 0xa9bf'7bf0;  // stp x16, x30, [sp, -16]!
  std::uint32_t load = 0x5800'00b0;  // ldr x16, target
  std::uint32_t call = 0xd63f'0200;  // blr x16
  std::uint32_t pop = 0xa8c1'7bf0;   // ldp x16, x30, [sp], 16
  std::uint32_t branch_back;
  std::uint32_t padding = 0;
  void (*target)();
};

extern "C" [[gnu::used]] long ductile_intercept_inline_call(const Call& call) {
  return intercept_inline_call(call);
}

}  // namespace

/// Stands for `svc`, and so changes only x0, and SVE's additions to the vector registers. Its frame starts
/// with a Call.
extern "C" [[gnu::visibility("hidden")]] void ductile_enter_hook();
asm(R"(
  .macro for_each_saved_register operation
    .set .Lplace, 176
    .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
      \operation q\number, [sp, .Lplace + 16 * \number]
    .endr
    .set .Lplace, 0
    .irp number, 8,0,1,2,3,4,5,6,7,9,10,11,12,13,14,15,17,18,30
      \operation x\number, [sp, .Lplace]
      .set .Lplace, .Lplace + 8
    .endr
  .endm

  .pushsection .text
  .balign 4
  .globl ductile_enter_hook
  .hidden ductile_enter_hook
  .type ductile_enter_hook, %function
ductile_enter_hook:
  hint 34  // bti c
  sub sp, sp, 688
  for_each_saved_register str
  mrs x9, nzcv
  mrs x10, fpsr
  stp x9, x10, [sp, 160]
  mov x0, sp
  bl ductile_intercept_inline_call
  str x0, [sp, 8]
  ldp x9, x10, [sp, 160]
  msr nzcv, x9
  msr fpsr, x10
  for_each_saved_register ldr
  add sp, sp, 688
  ret
  .popsection
)");

// The last `movz` into w8 or x8 decides.
bool seems_to_be_file_call(const std::uint8_t* instruction) {
  for (int distance = instruction_size; distance <= longest_preparation; distance += instruction_size) {
    if (const std::uint32_t word = word_at(instruction - distance); (word & 0x7fe0'001f) == 0x5280'0008) {
      return is_file_call(word >> 5 & 0xffff);
    }
  }
  return false;
}

CodeRange find_inline_call(CodeRange function, std::uint64_t address) {
  const bool is_call = function.end != 0 && address % instruction_size == 0 && os::is_system_call_at(address);
  return is_call ? CodeRange{address, address + instruction_size} : CodeRange{};
}

bool divert(CodeRange call, std::uint64_t place) {
  const DetourCode detour{.branch_back = branch(place + offsetof(DetourCode, branch_back), call.end),
                          .target = ductile_enter_hook};
  return overwrite(place, detour) && overwrite(call.start, branch(call.start, place));
}

}  // namespace ductile::undo::hook

#endif
