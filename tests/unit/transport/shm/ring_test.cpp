#include "transport/shm/ring.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <random>

namespace ductile::transport::shm {
namespace {

class RingTest : public testing::Test {
 protected:
  /// Fills every later line of the frame with the stamp that the reader will expect there on its next lap.
  bool write_deceptive(RingPosition lines) {
    Slot* slot = writer.claim(lines);
    if (slot == nullptr) {
      return false;
    }
    for (RingPosition line = 1; line < lines; ++line) {
      slot[line].stamp = Slot::stamp_at(writer.position() + line + Ring::capacity);
    }
    slot->slot_kind = SlotKind::in_ring;
    slot->first = lines;
    writer.publish(lines);
    return true;
  }

  /// The lines of the next frame, or 0 if there is none.
  RingPosition read() {
    Slot* slot = reader.peek();
    if (slot != nullptr && slot->slot_kind == SlotKind::wrap) {
      reader.consume(reader.lines_to_end());
      slot = reader.peek();
    }
    if (slot == nullptr) {
      return 0;
    }
    const RingPosition lines = slot->first;
    reader.consume(lines);
    return lines;
  }

  std::unique_ptr<Ring> ring = std::make_unique<Ring>();
  RingWriter writer{*ring};
  RingReader reader{*ring};
};

TEST_F(RingTest, OldPayloadIsNeverTakenForAFrame) {
  std::mt19937 random(1);
  std::deque<RingPosition> written;
  for (int step = 0; step < 100000; ++step) {
    if (random() % 2 == 0) {
      const RingPosition lines = random() % 8 == 0 ? 1 + random() % Slot::lines_for(whole_payload_limit) : 1;
      if (write_deceptive(lines)) {
        written.push_back(lines);
      }
    } else if (written.empty()) {
      ASSERT_EQ(read(), 0U) << step;
    } else {
      ASSERT_EQ(read(), written.front()) << step;
      written.pop_front();
    }
  }
}

TEST_F(RingTest, AFullRingRefusesUntilTheReaderMoves) {
  RingPosition frames = 0;
  while (write_deceptive(1)) {
    ++frames;
  }
  EXPECT_EQ(frames, Ring::capacity - 1);
  EXPECT_EQ(read(), 1U);
  EXPECT_TRUE(write_deceptive(1));
}

TEST_F(RingTest, AFrameThatWasNeverPublishedIsInvisible) {
  writer.claim(1)->first = 1;
  EXPECT_EQ(reader.peek(), nullptr);
}

}  // namespace
}  // namespace ductile::transport::shm
