#include "transport/shm/ring.hpp"

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <memory>
#include <random>

namespace ductile::transport::shm {
namespace {

/// A ring with the capacity of the parameter.
class RingTest : public testing::TestWithParam<RingPosition> {
 protected:
  struct Memory {
    explicit Memory(RingPosition capacity) { ring.first_capacity = capacity; }

    Ring ring{};
    std::array<Slot, Ring::large_capacity> first_slots{};
    std::array<Slot, Ring::large_capacity> later_slots{};
  };

  /// Fills every later line of the frame with the stamp that the reader will expect there on its next lap.
  bool write_deceptive(RingPosition lines) {
    Slot* slot = writer.claim(lines);
    if (slot == nullptr) {
      return false;
    }
    for (RingPosition line = 1; line < lines; ++line) {
      slot[line].stamp = Slot::stamp_at(writer.position() + line + writer.capacity());
    }
    slot->slot_kind = SlotKind::in_ring;
    slot->first = lines;
    writer.publish(lines);
    return true;
  }

  /// The lines of the next frame, or 0 if there is none.
  RingPosition read() {
    while (reader.has_slot() && reader.next().slot_kind == SlotKind::wrap) {
      reader.wrap(reader.next().first != 0 ? memory->later_slots.data() : nullptr);
    }
    if (!reader.has_slot()) {
      return 0;
    }
    const RingPosition lines = reader.next().first;
    reader.consume(lines);
    return lines;
  }

  void check_random_frames(std::mt19937& random, int steps) {
    const RingPosition longest = Slot::lines_for(Ring::payload_limit(writer.capacity()));
    for (int step = 0; step < steps; ++step) {
      if (random() % 2 == 0) {
        const RingPosition lines = random() % 8 == 0 ? 1 + random() % longest : 1;
        const bool was_empty = reader.position() == writer.position();
        const bool has_fitted = write_deceptive(lines);
        ASSERT_TRUE(has_fitted || !was_empty) << step;
        written.resize(written.size() + (has_fitted ? 1 : 0), lines);
      } else {
        ASSERT_EQ(read(), written.empty() ? 0 : written.front()) << step;
        written.erase(written.begin(), written.begin() + (written.empty() ? 0 : 1));
      }
    }
  }

  std::unique_ptr<Memory> memory = std::make_unique<Memory>(GetParam());
  RingWriter writer{memory->ring};
  RingReader reader{memory->ring};
  std::deque<RingPosition> written;
};

INSTANTIATE_TEST_SUITE_P(Capacities, RingTest, testing::Values(Ring::small_capacity, Ring::large_capacity));

TEST_P(RingTest, OldPayloadIsNeverTakenForAFrame) {
  std::mt19937 random(1);
  check_random_frames(random, 100000);
}

TEST_P(RingTest, AFullRingRefusesUntilTheReaderMoves) {
  RingPosition frames = 0;
  while (write_deceptive(1)) {
    ++frames;
  }
  EXPECT_EQ(frames, GetParam() - 1);
  EXPECT_EQ(read() + read(), 2U);
  EXPECT_TRUE(write_deceptive(1));
}

TEST_P(RingTest, AFullRingMovesWithoutTheReaderAndLosesNothing) {
  std::mt19937 random(2);
  check_random_frames(random, 1001);
  while (write_deceptive(1)) {
    written.push_back(1);
  }
  writer.move_to(Offset{1}, memory->later_slots.data());
  const std::size_t before = written.size();
  while (write_deceptive(1)) {
    written.push_back(1);
  }
  EXPECT_EQ(written.size() - before, Ring::large_capacity - 1);
  check_random_frames(random, 100000);
}

TEST_P(RingTest, AFrameThatWasNeverPublishedIsInvisible) {
  writer.claim(1)->first = 1;
  EXPECT_FALSE(reader.has_slot());
}

}  // namespace
}  // namespace ductile::transport::shm
