#include "undo/relocation.hpp"

#include <gtest/gtest.h>

namespace ductile::undo {
namespace {

Relocation moved_through(std::initializer_list<std::string> roots) {
  Relocation relocation{.root = "/home/run"};
  for (const std::string& root : roots) {
    relocation.move_to(root);
  }
  return relocation;
}

TEST(Relocation, LeadsFromEachOldRootToThePresentOne) {
  const Relocation relocation = moved_through({"/scratch/first", "/scratch/second"});
  EXPECT_EQ(relocation.apply("/home/run"), "/scratch/second");
  EXPECT_EQ(relocation.apply("/home/run/out/a"), "/scratch/second/out/a");
  EXPECT_EQ(relocation.apply("/scratch/first/a"), "/scratch/second/a");
  EXPECT_EQ(relocation.apply("/home/runs/a"), "/home/runs/a");
}

TEST(Relocation, ACopyMayLieWithinItsOriginalOrAroundIt) {
  const Relocation within = moved_through({"/home/run/copy"});
  EXPECT_EQ(within.apply("/home/run/a"), "/home/run/copy/a");
  EXPECT_EQ(within.apply("/home/run/copy/a"), "/home/run/copy/a");
  EXPECT_EQ(moved_through({"/home"}).apply("/home/run/a"), "/home/a");
}

TEST(Relocation, ARunMayBeMovedBack) {
  const Relocation relocation = moved_through({"/scratch/run", "/home/run"});
  EXPECT_FALSE(relocation.is_left_behind("/home/run/a"));
  EXPECT_TRUE(relocation.is_left_behind("/scratch/run/a"));
}

}  // namespace
}  // namespace ductile::undo
