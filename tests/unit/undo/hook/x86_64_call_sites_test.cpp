#if defined(__x86_64__)

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "undo/hook/detours.hpp"

namespace ductile::undo::hook {
namespace {

using Code = std::vector<std::uint8_t>;

struct Finding {
  std::optional<long> number;
  /// Where the jump goes, or -1.
  int place;

  bool operator==(const Finding&) const = default;
};

/// Examines the last bytes of a function that look like `syscall`. A part that was split off may follow it.
std::optional<Finding> examine(Code code, const Code& part = {}) {
  const auto call = std::find_end(code.begin(), code.end(), system_call_instruction.begin(),
                                  system_call_instruction.end()) -
                    code.begin();
  const std::size_t size = code.size();
  code.resize(size + part.size() + 16);
  std::ranges::copy(part, &code[size]);
  const auto start = reinterpret_cast<std::uint64_t>(code.data());
  const auto function_around = [&](std::uint64_t address) {
    return address < start + size ? CodeRange{start, start + size}
                                  : CodeRange{start + size, start + size + part.size()};
  };
  const std::optional<InlineCall> found = examine_call(function_around, start + call);
  if (!found) {
    return std::nullopt;
  }
  return Finding{found->number, found->code.end != 0 ? static_cast<int>(found->code.start - start) : -1};
}

TEST(CallSite, HasItsJumpInThePlaceOfOneLongInstruction) {
  // mov $263, %eax; xor %edx, %edx; syscall; jmp *%rcx
  EXPECT_EQ(examine({0xb8, 7, 1, 0, 0, 0x31, 0xd2, 0x0f, 0x05, 0xff, 0xe1}), (Finding{263, 0}));
  // nop; mov -8(%rsp), %rax; syscall; ret
  EXPECT_EQ(examine({0x90, 0x48, 0x8b, 0x44, 0x24, 0xf8, 0x0f, 0x05, 0xc3}), (Finding{std::nullopt, 1}));
}

TEST(CallSite, HasItsJumpOverShortInstructionsOnlyIfNothingElseLeadsThere) {
  // push $2; pop %rax; syscall; ret
  EXPECT_EQ(examine({0x6a, 2, 0x58, 0x0f, 0x05, 0xc3}), (Finding{2, 0}));
  // The same ends with a jump by a table, and with one to the pop.
  EXPECT_EQ(examine({0x6a, 2, 0x58, 0x0f, 0x05, 0xff, 0xe1}), (Finding{2, -1}));
  EXPECT_EQ(examine({0x6a, 2, 0x58, 0x0f, 0x05, 0xeb, 0xfb})->place, -1);
  // It ends with a jump to another function, and to a part that comes back to the pop.
  EXPECT_EQ(examine({0x6a, 2, 0x58, 0x0f, 0x05, 0xeb, 0}, {0xc3}), (Finding{2, 0}));
  EXPECT_EQ(examine({0x6a, 2, 0x58, 0x0f, 0x05, 0xeb, 0}, {0xeb, 0xf9})->place, -1);
}

TEST(CallSite, HasItsJumpOverTheCallIfThereIsNoRoomBefore) {
  // again: mov %edx, %eax; syscall; cmp $-4096, %rax; jmp again
  EXPECT_EQ(examine({0x89, 0xd0, 0x0f, 0x05, 0x48, 0x3d, 0, 0xf0, 0xff, 0xff, 0xeb, 0xf4}),
            (Finding{std::nullopt, 0}));
  // The same jumps to the comparison.
  EXPECT_EQ(examine({0x89, 0xd0, 0x0f, 0x05, 0x48, 0x3d, 0, 0xf0, 0xff, 0xff, 0xeb, 0xf8})->place, -1);
}

TEST(CallSite, TrustsNoNumberFromBeforeAJoin) {
  // mov $202, %r9d; again: mov %r9, %rax; syscall; jmp again
  EXPECT_EQ(examine({0x41, 0xb9, 202, 0, 0, 0, 0x4c, 0x89, 0xc8, 0x0f, 0x05, 0xeb, 0xf9}),
            (Finding{std::nullopt, 6}));
}

TEST(CallSite, TrustsNoNumberThatAnInstructionMayHaveChanged) {
  // mov $39, %eax; INSTRUCTION; syscall; ret
  const auto number_after = [](std::uint8_t first, std::uint8_t second) {
    return examine({0xb8, 39, 0, 0, 0, first, second, 0x0f, 0x05, 0xc3})->number;
  };
  EXPECT_EQ(number_after(0x01, 0xd7), 39);            // add %edx, %edi
  EXPECT_EQ(number_after(0x01, 0xd0), std::nullopt);  // add %edx, %eax
  EXPECT_EQ(number_after(0xb0, 87), std::nullopt);    // mov $87, %al
  EXPECT_EQ(number_after(0xf7, 0xe2), std::nullopt);  // mul %edx
}

TEST(CallSite, HasNoNumberWherePathsJoin) {
  // mov $1, %eax; je call; mov $39, %eax; call: syscall; ret
  EXPECT_EQ(examine({0xb8, 1, 0, 0, 0, 0x74, 5, 0xb8, 39, 0, 0, 0, 0x0f, 0x05, 0xc3}),
            (Finding{std::nullopt, -1}));
}

TEST(CallSite, IsNotWithinAnInstruction) {
  // movabs $0x050f00000001b8, %rax; ret
  EXPECT_EQ(examine({0x48, 0xb8, 0xb8, 1, 0, 0, 0, 0x0f, 0x05, 0, 0xc3}), std::nullopt);
}

TEST(CallSite, HasNoJumpInAFunctionWithData) {
  EXPECT_EQ(examine({0xb8, 1, 0, 0, 0, 0x0f, 0x05, 0xc3, 0x06}), (Finding{1, -1}));
}

TEST(UnknownBytes, LookLikeAChangeAfterMovesThatLoadItsNumber) {
  const auto looks_so = [](Code code, Code rest = {0x0f, 0x05}) {
    code.insert(code.begin(), longest_preparation, 0);
    rest.resize(16);
    code.insert(code.end(), rest.begin(), rest.end());
    return looks_like_change(&code[code.size() - 16]);
  };
  EXPECT_TRUE(looks_so({0xb8, 87, 0, 0, 0, 0x31, 0xf6}));                   // mov $87, %eax; xor %esi, %esi
  EXPECT_FALSE(looks_so({0xb8, 39, 0, 0, 0, 0x31, 0xf6}));                  // the same for getpid
  EXPECT_TRUE(looks_so({0x89, 0xf8, 0x48, 0x89, 0xf7, 0x48, 0x89, 0xd6}));  // all arguments move down
  EXPECT_FALSE(looks_so({0x89, 0xf8}));
  EXPECT_TRUE(looks_so({0x89, 0xf8}, {0x0f, 0x05, 0xc3}));
  EXPECT_TRUE(looks_so({0xb8, 39, 0, 0, 0}, {0xcd, 0x80}));
}

}  // namespace
}  // namespace ductile::undo::hook

#endif
