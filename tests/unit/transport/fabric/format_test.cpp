#include "transport/fabric/format.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace ductile::transport::fabric {
namespace {

std::vector<std::byte> frame_of(const BatchHeader& prefix, Bytes following) {
  std::vector<std::byte> bytes(sizeof prefix + following);
  std::memcpy(bytes.data(), &prefix, sizeof prefix);
  return bytes;
}

bool is_taken(const BatchHeader& prefix, Bytes following) {
  const auto bytes = frame_of(prefix, following);
  std::span<const std::byte> batch = bytes;
  return take_frame(batch).has_value();
}

TEST(FabricFormat, RefusesFramesThatAreTooLargeOrCutShort) {
  EXPECT_TRUE(is_taken({max_payload, FrameType::whole}, max_payload));
  EXPECT_FALSE(is_taken({max_payload + 1, FrameType::whole}, max_payload + 1));
  EXPECT_FALSE(is_taken({10, FrameType::whole}, 9));
  EXPECT_TRUE(is_taken({max_bulk, FrameType::bulk}, 0));
  EXPECT_FALSE(is_taken({max_bulk + 1, FrameType::bulk}, 0));
  EXPECT_FALSE(is_taken({max_bulk, FrameType::bulk}, sizeof(BatchHeader)));
  EXPECT_FALSE(is_taken({1, FrameType::ack_request}, 1));
  EXPECT_FALSE(is_taken({0, FrameType{4}}, 0));
}

TEST(FabricFormat, StaysWithinAnyBatch) {
  std::mt19937 random(1);
  int taken = 0;
  int refused = 0;
  for (int round = 0; round < 20000; ++round) {
    std::vector<std::byte> bytes(random() % 200);
    for (std::byte& byte : bytes) {
      // Mostly zeros, or no prefix would ever pass.
      byte = static_cast<std::byte>(random() % 8 == 0 ? random() >> random() % 32 : 0);
    }
    std::span<const std::byte> batch = bytes;
    while (const auto frame = take_frame(batch)) {
      ASSERT_GE(frame->payload.data(), bytes.data() + sizeof(BatchHeader));
      ASSERT_EQ(frame->payload.data() + frame->payload.size() + batch.size(), bytes.data() + bytes.size());
      ASSERT_LE(frame->prefix.size, max_bulk);
      ++taken;
    }
    refused += batch.size() >= sizeof(BatchHeader) ? 1 : 0;
  }
  EXPECT_GT(taken, 1000);
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace ductile::transport::fabric
