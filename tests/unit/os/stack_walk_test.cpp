#include "os/stack_walk.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace ductile::os {
namespace {

// Another library may lie between an object's code and its data.
TEST(CodeRange, EndsBeforeTheObjectsData) {
  static int data = 1;
  const auto* code = reinterpret_cast<const void*>(&object_holding);
  const CodeRange program = object_holding(code);
  EXPECT_TRUE(program.contains(reinterpret_cast<std::uintptr_t>(code)));
  EXPECT_LE(program.end, reinterpret_cast<std::uintptr_t>(&data));
}

}  // namespace
}  // namespace ductile::os
