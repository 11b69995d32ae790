#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

// What follows each opcode, by the opcode maps of Intel's manual:
//   .  nothing          m  ModRM                      j  a jump's 8 bits        r  nothing, and control
//   leaves b  8 bits           B  ModRM and 8 bits           J  a jump's 32 bits       i  8 bits, and control
//   leaves z  16 or 32 bits    Z  ModRM and 16 or 32 bits    p  it is a prefix         w  16 bits, and
//   control leaves v  16 to 64 bits    g  as B for TEST, else as m   R  it is a REX prefix     C  32 bits,
//   and control leaves o  an address       G  as Z for TEST, else as m   *  a further map e  24 bits c ModRM,
//   also for CALL, JMP  -  unknown
// clang-format off
constexpr char one_byte_map[] =
    "mmmmbz--mmmmbz-*" "mmmmbz--mmmmbz--" "mmmmbzp-mmmmbzp-" "mmmmbzp-mmmmbzp-"
    "RRRRRRRRRRRRRRRR" "................" "--*mppppzZbB...." "jjjjjjjjjjjjjjjj"
    "BZ-Bmmmmmmmmmmmm" "..........-....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBwr**BZe.wrri-r" "mmmm---.mmmmmmmm" "jjjjbbbbCJ-j...." "prppr.gG......mc";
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
  using Flow = X86Instruction::Flow;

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
        found_.flow = peek() == 0xf8 ? Flow::jumps_anywhere : Flow::goes_on;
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
        found_.flow = opcode_extension() / 2 == 1   ? Flow::leaves
                      : opcode_extension() / 2 == 2 ? Flow::jumps_anywhere
                                                    : Flow::goes_on;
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
        return leave(0);
      case 'i':
        return leave(1);
      case 'w':
        return leave(2);
      case 'C':
        return leave(4);
      case 'j':
        return jump(static_cast<std::int8_t>(peek()), 1);
      case 'J':
        return jump(read_32_bits(code_ + found_.size), 4);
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

  bool leave(int size) {
    found_.flow = Flow::leaves;
    return take_immediate(size);
  }

  bool jump(std::int32_t distance, int size) {
    found_.flow = Flow::jumps;
    found_.distance = distance;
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
