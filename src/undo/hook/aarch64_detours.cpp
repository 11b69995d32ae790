// A branch takes the place of `svc` itself.

#if defined(__aarch64__)

#include "undo/hook/detours.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/little_endian.hpp"
#include "undo/hook/machine_code.hpp"

namespace ductile::undo::hook {
namespace {

constexpr int instruction_size = system_call_instruction.size();

std::uint32_t instruction_at(std::uint64_t address) {
  return read_32_bits(reinterpret_cast<const std::uint8_t*>(address));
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

/// mov, or ldr with an offset, to w8 or x8
bool copies_number(std::uint32_t word) {
  return (word & 0x7fe0'ffff) == 0x2a00'03e8 || (word & 0xbfc0'001f) == 0xb940'0008;
}

/// A load of a pair has a second target, and loads and stores may update their base.
bool may_write_number(std::uint32_t word) {
  const bool is_transfer = (word & 0x0a00'0000) == 0x0800'0000;
  return (word & 31) == 8 ||
         (is_transfer && ((word >> 5 & 31) == 8 || (word >> 10 & 31) == 8 || (word >> 16 & 31) == 8));
}

bool is_branch_or_system(std::uint32_t word) {
  return (word & 0x1c00'0000) == 0x1400'0000;
}

/// Where the instruction may branch to, or 0.
std::uint64_t target_of(std::uint64_t address) {
  const std::uint32_t word = instruction_at(address);
  const auto at_distance = [&](int first_bit, int bits) {
    const std::int64_t distance = static_cast<std::int32_t>(word << (32 - first_bit - bits)) >> (32 - bits);
    return address + distance * instruction_size;
  };
  if ((word & 0xfc00'0000) == 0x1400'0000) {  // b
    return at_distance(0, 26);
  }
  if ((word & 0xff00'0000) == 0x5400'0000 || (word & 0x7e00'0000) == 0x3400'0000) {  // b.cond, cbz, cbnz
    return at_distance(5, 19);
  }
  return (word & 0x7e00'0000) == 0x3600'0000 ? at_distance(5, 14) : 0;  // tbz, tbnz
}

/// The last instruction from `start` up to the call that may write x8, with no branch after it, or 0.
std::uint64_t find_load_of_number(std::uint64_t start, std::uint64_t call) {
  for (std::uint64_t next = call - instruction_size;
       next >= start && !is_branch_or_system(instruction_at(next)); next -= instruction_size) {
    if (may_write_number(instruction_at(next))) {
      return next;
    }
  }
  return 0;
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
  const auto call = reinterpret_cast<std::uint64_t>(bytes);
  const std::uint64_t load = find_load_of_number(call - longest_preparation, call);
  const std::uint32_t word = load != 0 ? instruction_at(load) : 0;
  const std::optional<long> number = number_loaded_by(word);
  return number ? may_change_file(*number) : copies_number(word);
}

std::optional<InlineCall> examine_call(FunctionFinder function_around, std::uint64_t address) {
  if (instruction_at(address) != DetourCode().own_call) {
    return std::nullopt;
  }
  const CodeRange function = function_around(address);
  const std::uint64_t load = find_load_of_number(function.start, address);
  bool is_certain = load != 0;
  for (std::uint64_t next = function.start; is_certain && next < function.end; next += instruction_size) {
    is_certain = target_of(next) <= load || target_of(next) > address;
  }
  return InlineCall{address,
                    is_certain ? number_loaded_by(instruction_at(load)) : std::nullopt,
                    {address, address + instruction_size}};
}

bool divert(const InlineCall& call, std::uint64_t place) {
  const std::uint64_t next = call.code.end;
  const DetourCode detour{.back = branch(place + offsetof(DetourCode, back), next),
                          .back_after_hook = branch(place + offsetof(DetourCode, back_after_hook), next),
                          .target = ductile_enter_hook};
  return overwrite(place, detour) && overwrite(call.address, branch(call.address, place));
}

// An interrupted call is known by the `svc` before it.
std::uint64_t address_after_diversion(const InlineCall& call, std::uint64_t place, std::uint64_t address) {
  return address == call.code.end ? place + offsetof(DetourCode, back) : address;
}

}  // namespace ductile::undo::hook

#endif
