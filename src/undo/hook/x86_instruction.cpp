#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

// What follows each opcode, by the opcode maps of Intel's manual:
//   .  nothing          m  ModRM                      r  nothing, and control leaves
//   b  8 bits           B  ModRM and 8 bits           j  8 bits, and control leaves
//   z  16 or 32 bits    Z  ModRM and 16 or 32 bits    w  16 bits, and control leaves
//   v  16 to 64 bits    g  as B for TEST, else as m   J  32 bits, and control leaves
//   o  an address       G  as Z for TEST, else as m   c  ModRM, and control leaves for CALL and JMP
//   e  24 bits          p  it is a prefix             *  a further map
//   -  unknown          R  it is a REX prefix
// clang-format off
constexpr char one_byte_map[] =
    "mmmmbz--mmmmbz-*" "mmmmbz--mmmmbz--" "mmmmbzp-mmmmbzp-" "mmmmbzp-mmmmbzp-"
    "RRRRRRRRRRRRRRRR" "................" "--*mppppzZbB...." "jjjjjjjjjjjjjjjj"
    "BZ-Bmmmmmmmmmmmm" "..........-....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBwr**BZe.wrrj-r" "mmmm---.mmmmmmmm" "jjjjbbbbJJ-j...." "prppr.gG......mc";
constexpr char two_byte_map[] =
    "mmmm-rrrrr-r-m.-" "mmmmmmmmmmmmmmmm" "mmmm----mmmmmmmm" "....rr-.*-*-----"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.----mmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mBm--...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on
static_assert(sizeof one_byte_map == 257 && sizeof two_byte_map == 257);

class X86Decoder {
 public:
  explicit X86Decoder(const std::uint8_t* code) : code_(code) {}

  std::optional<X86Instruction> decode() {
    skip_prefixes();
    const bool is_known = take_operands(take_opcode());
    return is_known && found_.size <= X86Instruction::longest ? std::optional(found_) : std::nullopt;
  }

 private:
  std::uint8_t peek() const { return code_[found_.size]; }
  std::uint8_t take() { return code_[found_.size++]; }
  int opcode_extension() const { return peek() >> 3 & 7; }

  void skip_prefixes() {
    while (found_.size < X86Instruction::longest &&
           (one_byte_map[peek()] == 'p' || one_byte_map[peek()] == 'R')) {
      const std::uint8_t prefix = take();
      has_short_operand_ |= prefix == 0x66;
      has_short_address_ |= prefix == 0x67;
      has_wide_operand_ = (prefix & 0xf8) == 0x48;
    }
  }

  /// Returns the opcode's letter.
  char take_opcode() {
    switch (const std::uint8_t first = take()) {
      case 0x0f:
        return take_escaped_opcode();
      case 0xc5:
        return take_vector_opcode(1, 1);
      case 0xc4:
        return take_vector_opcode(peek() & 31, 2);
      case 0x62:
        return take_vector_opcode(peek() & 7, 3);
      case 0x8f:
        return opcode_extension() == 0 ? 'm' : '-';
      case 0xc7:
        // XBEGIN
        found_.transfers_control = peek() == 0xf8;
        return 'Z';
      default:
        return one_byte_map[first];
    }
  }

  char take_escaped_opcode() {
    const std::uint8_t second = take();
    if (two_byte_map[second] != '*') {
      return two_byte_map[second];
    }
    take();
    return second == 0x3a ? 'B' : 'm';
  }

  /// For the rest of a VEX or EVEX prefix.
  char take_vector_opcode(int map, int rest_of_prefix) {
    found_.size += rest_of_prefix;
    const char as_legacy = two_byte_map[take()];
    if (map == 1) {
      return as_legacy == 'B' || as_legacy == '.' ? as_legacy : 'm';
    }
    return map == 3 ? 'B' : map == 2 || map == 5 || map == 6 ? 'm' : '-';
  }

  void take_modrm() {
    const std::uint8_t modrm = take();
    const int mode = modrm >> 6;
    if (mode == 3) {
      return;
    }
    found_.relative_operand = (modrm & 0xc7) == 5 ? found_.size : 0;
    const int base = (modrm & 7) == 4 ? take() & 7 : modrm & 7;
    found_.size += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
  }

  bool take_operands(char letter) {
    const int word = has_short_operand_ && !has_wide_operand_ ? 2 : 4;
    switch (letter) {
      case 'c':
        found_.transfers_control = opcode_extension() >= 2 && opcode_extension() <= 5;
        [[fallthrough]];
      case 'm':
        return take_modrm_and_immediate(0);
      case 'B':
        return take_modrm_and_immediate(1);
      case 'Z':
        return take_modrm_and_immediate(word);
      case 'g':
        return take_modrm_and_immediate(opcode_extension() < 2 ? 1 : 0);
      case 'G':
        return take_modrm_and_immediate(opcode_extension() < 2 ? word : 0);
      case '.':
        return true;
      case 'b':
        return take_immediate(1);
      case 'e':
        return take_immediate(3);
      case 'z':
        return take_immediate(word);
      case 'v':
        return take_immediate(has_wide_operand_ ? 8 : word);
      case 'o':
        return take_immediate(has_short_address_ ? 4 : 8);
      case 'r':
        return take_target(0);
      case 'j':
        return take_target(1);
      case 'w':
        return take_target(2);
      case 'J':
        return take_target(4);
      default:
        return false;
    }
  }

  bool take_immediate(int size) {
    found_.size += size;
    return true;
  }

  bool take_modrm_and_immediate(int size) {
    take_modrm();
    return take_immediate(size);
  }

  bool take_target(int size) {
    found_.transfers_control = true;
    return take_immediate(size);
  }

  const std::uint8_t* code_;
  X86Instruction found_;
  bool has_short_operand_ = false;
  bool has_wide_operand_ = false;
  bool has_short_address_ = false;
};

}  // namespace

std::optional<X86Instruction> decode_x86(const std::uint8_t* code) {
  return X86Decoder(code).decode();
}

}  // namespace ductile::undo::hook
