#include "base/process_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/wire.hpp"

namespace ductile {
namespace {

using Ids = std::vector<std::uint32_t>;

/// Distinct ids from `first` on, in runs of random lengths and order.
Ids random_ids(std::mt19937& random, std::uint32_t first) {
  Ids ids(24);
  std::iota(ids.begin(), ids.end(), first);
  for (unsigned cuts = random() % 6; cuts > 0; --cuts) {
    std::rotate(ids.begin(), ids.begin() + static_cast<int>(random() % ids.size()), ids.end());
    std::swap(ids[random() % ids.size()], ids.back());
  }
  ids.resize(random() % (ids.size() + 1));
  return ids;
}

ProcessSet set_of(const Ids& ids) {
  ProcessSet set;
  for (const std::uint32_t id : ids) {
    set.append(ProcessId{id});
  }
  return set;
}

Ids ids_of(const ProcessSet& set) {
  Ids ids;
  for (const ProcessId process : set) {
    ids.push_back(number(process));
  }
  return ids;
}

Ids filtered(Ids ids, const Ids& other, bool keeps_common) {
  std::erase_if(ids, [&](std::uint32_t id) { return (std::ranges::count(other, id) > 0) != keeps_common; });
  return ids;
}

/// Equal sets must have equal runs, however they were made.
void expect_set(const ProcessSet& set, const Ids& ids) {
  EXPECT_EQ(ids_of(set), ids);
  EXPECT_EQ(set.size(), ids.size());
  EXPECT_EQ(set.empty(), ids.empty());
  EXPECT_TRUE(set == set_of(ids));
  EXPECT_TRUE(set == wire::decode<ProcessSet>(wire::encode(set)));
  EXPECT_TRUE(set == wire::decode<StridedProcessSet>(wire::encode(set)));
  EXPECT_TRUE(set == wire::decode<StridedProcessSet>(wire::encode(StridedProcessSet(set))));
}

TEST(ProcessSet, BehavesLikeAListOfIds) {
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::uint32_t lowest = seed % 2 == 0 ? 0 : UINT32_MAX - 23;
    const Ids first = random_ids(random, lowest);
    const Ids second = random_ids(random, lowest);
    const ProcessSet set = set_of(first);
    expect_set(set.without(set_of(second)), filtered(first, second, false));
    expect_set(set.within(set_of(second)), filtered(first, second, true));

    Ids both = first;
    std::ranges::copy(filtered(second, first, false), std::back_inserter(both));
    expect_set(set.followed_by(set_of(second)), both);

    const std::uint32_t start = random() % 26;
    const std::uint32_t size = random() % 26;
    const auto place = [&](std::size_t index) {
      return first.begin() + static_cast<int>(std::min(index, first.size()));
    };
    expect_set(set.slice(start, size), Ids(place(start), place(start + size)));

    const std::uint32_t id = lowest + random() % 26;
    const auto found = std::ranges::find(first, id);
    EXPECT_EQ(set.index_of(ProcessId{id}).value_or(first.size()), found - first.begin());
  }
}

TEST(ProcessSet, ARegularSetTakesAFewRunsWhateverItsSize) {
  const ProcessSet all = ProcessSet::whole_job(JobNumber{job_numbers - 1});
  const ProcessSet middle = all.slice(100, 1'000'000);
  EXPECT_EQ(all.without(middle).runs().size(), 2);
  EXPECT_EQ(all.without(middle).size(), processes_per_job - 1'000'000);
  EXPECT_TRUE(all.within(middle) == middle);
}

TEST(ProcessSet, EvenlySpacedIdsAreOneRunInMemoryAndConsecutiveRunsOnTheWire) {
  const ProcessSet set = set_of({9, 6, 3, 0, 1, 2});
  EXPECT_EQ(set.ids().run_count(), 2);
  EXPECT_EQ(wire::encode(set),
            wire::encode(std::vector<std::pair<int, int>>{{9, 1}, {6, 1}, {3, 1}, {0, 3}}));
}

TEST(StridedProcessSet, EvenlySpacedIdsTakeAFewBytesOnTheWire) {
  StridedProcessSet column;
  for (std::uint32_t id = 1'000'000; id > 0; id -= 100) {
    column.append(ProcessId{id});
  }
  EXPECT_EQ(wire::encode(column).size(), 20);
  EXPECT_TRUE(column == wire::decode<StridedProcessSet>(wire::encode(column)));
}

}  // namespace
}  // namespace ductile
