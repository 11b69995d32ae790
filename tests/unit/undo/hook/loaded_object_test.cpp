#include "undo/hook/loaded_object.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "undo/hook/x86_instruction.hpp"

namespace ductile::undo::hook {
namespace {

link_map c_library() {
  const link_map* object = nullptr;
  ::dlinfo(::dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_LINKMAP, &object);
  return *object;
}

const Elf64_Phdr& code_of(const LoadedObject& object) {
  return *std::ranges::find(object.segments(), Elf64_Word{PF_R | PF_X}, &Elf64_Phdr::p_flags);
}

TEST(LoadedObject, ReadsTheMappedCodeWhateverHasBecomeOfItsFile) {
  const link_map library = c_library();
  for (const char* name : {static_cast<const char*>(library.l_name), "/proc/self/exe", "/no such file"}) {
    const LoadedObject object(library.l_addr, name);
    ASSERT_FALSE(object.segments().empty()) << name;
    std::vector<std::uint8_t> bytes(1000);
    ASSERT_TRUE(object.read(code_of(object), 5000, bytes));
    const auto* mapped = reinterpret_cast<const std::uint8_t*>(object.address_of(code_of(object)));
    EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), mapped + 5000)) << name;
  }
}

TEST(LoadedObject, HasNoSegmentsWhereNoElfFileStarts) {
  EXPECT_TRUE(LoadedObject(smallest_page, "").segments().empty());
  EXPECT_TRUE(LoadedObject(c_library().l_addr + smallest_page, "").segments().empty());
}

TEST(LoadedObject, FindsTheFunctionAroundCodeAndNoneAroundData) {
  const link_map library = c_library();
  const LoadedObject object(library.l_addr, library.l_name);
  const auto start = reinterpret_cast<std::uint64_t>(::dlsym(RTLD_DEFAULT, "a64l"));
  const CodeRange function = object.function_around(start + 8);
  EXPECT_EQ(function.start, start);
  EXPECT_EQ(object.function_around(function.end - 1), function);
  EXPECT_NE(object.function_around(function.end), function);
  EXPECT_EQ(object.function_around(reinterpret_cast<std::uint64_t>(library.l_ld)), CodeRange());
  EXPECT_EQ(object.function_around(library.l_addr), CodeRange());
}

#if defined(__x86_64__)
TEST(LoadedObject, HasFunctionsThatDecodeToTheirEnds) {
  const link_map library = c_library();
  const LoadedObject object(library.l_addr, library.l_name);
  const std::uint64_t start = object.address_of(code_of(object));
  int functions = 0;
  for (std::uint64_t next = start; next < start + code_of(object).p_filesz;) {
    const CodeRange function = object.function_around(next);
    // The description of a signal's return starts a byte early.
    if (function.start != next || next % 16 != 0) {
      ++next;
      continue;
    }
    while (next < function.end) {
      const auto instruction = decode_x86(reinterpret_cast<const std::uint8_t*>(next));
      ASSERT_TRUE(instruction) << std::hex << next - library.l_addr;
      next += instruction->size;
    }
    ASSERT_EQ(next, function.end) << std::hex << function.start - library.l_addr;
    ++functions;
  }
  EXPECT_GT(functions, 1000);
}
#endif

}  // namespace
}  // namespace ductile::undo::hook
