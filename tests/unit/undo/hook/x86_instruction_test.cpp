#include "undo/hook/x86_instruction.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace ductile::undo::hook {
namespace {

std::optional<X86Instruction> decode_padded(std::vector<std::uint8_t> bytes) {
  bytes.resize(bytes.size() + 2 * X86Instruction::longest);
  return decode_x86(bytes.data());
}

using Flow = X86Instruction::Flow;

struct Encoding {
  const char* text;
  std::vector<std::uint8_t> bytes;
  int relative_operand = 0;
  Flow flow = Flow::goes_on;
  int distance = 0;
};

TEST(X86Instruction, HasTheSizeAndOperandOfItsEncoding) {
  const std::vector<Encoding> encodings{
      {"push %r12", {0x41, 0x54}},
      {"mov $1, %ax", {0x66, 0xb8, 1, 0}},
      {"movabs $1, %rax", {0x48, 0xb8, 1, 0, 0, 0, 0, 0, 0, 0}},
      {"movabs 1, %eax", {0xa1, 1, 0, 0, 0, 0, 0, 0, 0}},
      {"mov 8(%rsp), %eax", {0x8b, 0x44, 0x24, 8}},
      {"mov %fs:40, %rax", {0x64, 0x48, 0x8b, 0x04, 0x25, 40, 0, 0, 0}},
      {"lea 1(%rip), %rsi", {0x48, 0x8d, 0x35, 1, 0, 0, 0}, 3},
      {"movw $2, 1(%rip)", {0x66, 0xc7, 0x05, 1, 0, 0, 0, 2, 0}, 3},
      {"test $1, %ecx", {0xf7, 0xc1, 1, 0, 0, 0}},
      {"neg %ecx", {0xf7, 0xd9}},
      {"palignr $1, %xmm1, %xmm0", {0x66, 0x0f, 0x3a, 0x0f, 0xc1, 1}},
      {"vzeroupper", {0xc5, 0xf8, 0x77}},
      {"vpermq $1, 2(%rip), %ymm0", {0xc4, 0xe3, 0xfd, 0x00, 0x05, 2, 0, 0, 0, 1}, 5},
      {"vmovups 64(%rax), %zmm0", {0x62, 0xf1, 0x7c, 0x48, 0x10, 0x40, 1}},
      {"incl (%rax)", {0xff, 0x00}},
      {"call *1(%rip)", {0xff, 0x15, 1, 0, 0, 0}, 2, Flow::leaves},
      {"je .+7", {0x0f, 0x84, 1, 0, 0, 0}, 0, Flow::jumps, 1},
      {"jmp .-2", {0xeb, 0xfc}, 0, Flow::jumps, -4},
      {"jmp *%rax", {0xff, 0xe0}, 0, Flow::jumps_anywhere},
      {"xbegin .+7", {0xc7, 0xf8, 1, 0, 0, 0}, 0, Flow::jumps_anywhere},
      {"syscall", {0x0f, 0x05}, 0, Flow::leaves}};
  for (const Encoding& encoding : encodings) {
    const X86Instruction expected{static_cast<int>(encoding.bytes.size()), encoding.relative_operand,
                                  encoding.flow, encoding.distance};
    EXPECT_EQ(decode_padded(encoding.bytes), expected) << encoding.text;
  }
}

TEST(X86Instruction, IsNotGuessed) {
  EXPECT_EQ(decode_padded({0x06}), std::nullopt);
  EXPECT_EQ(decode_padded({0x8f, 0xe8, 0x78, 0xc0, 0xc1, 1}), std::nullopt);
  EXPECT_EQ(decode_padded({0xd5, 0x10, 0x89, 0xc0}), std::nullopt);
  EXPECT_EQ(decode_padded(std::vector<std::uint8_t>(X86Instruction::longest, 0x66)), std::nullopt);
}

}  // namespace
}  // namespace ductile::undo::hook
