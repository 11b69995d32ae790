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
  std::uint32_t push = 0xa9bf'7bf0;      // stp x16, x30, [sp, -16]!
  std::uint32_t load = 0x5800'0130;      // ldr x16, target
  std::uint32_t call = 0xd63f'0200;      // blr x16
  std::uint32_t test = 0x3500'0090;      // cbnz w16, pop_after_hook
  std::uint32_t pop = 0xa8c1'7bf0;       // ldp x16, x30, [sp], 16
  std::uint32_t own_call = 0xd400'0001;  // svc 0
  std::uint32_t back;
  std::uint32_t pop_after_hook = pop;
  std::uint32_t back_after_hook;
  std::uint32_t padding = 0;
  void (*target)();
};

extern "C" [[gnu::used]] bool ductile_take_inline_call(Call& call) {
  return take_inline_call(call);
}

/// movz w8 or x8
std::optional<long> number_loaded_by(std::uint32_t word) {
  return (word & 0x7fe0'001f) == 0x5280'0008 ? std::optional<long>(word >> 5 & 0xffff) : std::nullopt;
}

}  // namespace

/// Stands for `svc`, and so changes only x0, and SVE's additions to the vector registers. It sets w16 if it
/// has made the call. Its frame starts with a Call.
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
  str x8, [sp, 152]
  bl ductile_take_inline_call
  ands w16, w0, 1
  b.eq 1f
  ldr x0, [sp]
  ldr x8, [sp, 152]
  stp x8, x0, [sp]
1:
  ldp x9, x10, [sp, 160]
  msr nzcv, x9
  msr fpsr, x10
  for_each_saved_register ldr
  add sp, sp, 688
  ret
  .popsection
)");

bool may_be_instruction(const std::uint8_t* bytes) {
  return reinterpret_cast<std::uint64_t>(bytes) % instruction_size == 0;
}

bool looks_like_change(const std::uint8_t* bytes) {
  const std::optional<long> number = number_loaded_by(word_at(bytes - instruction_size));
  return number && may_change_file(*number);
}

// The last instruction before the call that may write x8 tells the number.
std::optional<InlineCall> examine_call(FunctionFinder function_around, std::uint64_t address) {
  if (word_at(reinterpret_cast<const std::uint8_t*>(address)) != word_at(system_call_instruction.data())) {
    return std::nullopt;
  }
  InlineCall call{.code = {address, address + instruction_size}};
  for (std::uint64_t next = function_around(address).start; next < address; next += instruction_size) {
    if (const std::uint32_t word = word_at(reinterpret_cast<const std::uint8_t*>(next)); (word & 31) == 8) {
      call.number = number_loaded_by(word);
    }
  }
  return call;
}

bool divert(CodeRange code, std::uint64_t place) {
  const DetourCode detour{.back = branch(place + offsetof(DetourCode, back), code.end),
                          .back_after_hook = branch(place + offsetof(DetourCode, back_after_hook), code.end),
                          .target = ductile_enter_hook};
  return overwrite(place, detour) && overwrite(code.start, branch(code.start, place));
}

}  // namespace ductile::undo::hook

#endif
