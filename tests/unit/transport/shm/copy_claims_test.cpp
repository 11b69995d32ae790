#include "transport/shm/copy_claims.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace ductile::transport::shm {
namespace {

TEST(CopyClaims, EachPieceIsCopiedOnceAndOneSideLearnsOfTheEnd) {
  std::mt19937 random(1);
  CopyClaims claims{};
  for (std::uint64_t ticket = 1; ticket < 1000; ++ticket) {
    std::vector<int> copies(1 + random() % 9);
    claims.open(ticket, copies.size());
    std::optional<CopyClaims::Piece> reading;
    std::optional<CopyClaims::Piece> writing;
    int ends = 0;
    while (!claims.is_complete()) {
      const bool is_receivers_turn = random() % 2 == 0;
      if (is_receivers_turn && reading) {
        ++copies.at(*std::exchange(reading, {}));
        ends += claims.finish_front() ? 1 : 0;
      } else if (is_receivers_turn) {
        reading = claims.claim_front();
      } else if (writing) {
        const bool has_worked = random() % 4 != 0;
        copies.at(*std::exchange(writing, {})) += has_worked ? 1 : 0;
        ends += claims.finish_back(has_worked) ? 1 : 0;
      } else {
        ASSERT_FALSE(claims.claim_back(ticket - 1));
        writing = claims.claim_back(ticket);
      }
    }
    ASSERT_EQ(copies, std::vector(copies.size(), 1));
    ASSERT_EQ(ends, 1);
  }
}

TEST(CopyClaims, AClosedCopyShowsThePieceInFlightAndNeverCompletes) {
  CopyClaims claims{};
  claims.open(1, 1);
  ASSERT_TRUE(claims.claim_back(1));
  EXPECT_TRUE(claims.awaits_sender());
  EXPECT_FALSE(claims.close());
  EXPECT_TRUE(claims.is_sender_writing());
  EXPECT_FALSE(claims.finish_back(true));
  EXPECT_FALSE(claims.is_sender_writing());

  claims.open(2, 5);
  claims.close();
  EXPECT_FALSE(claims.claim_back(2));
}

}  // namespace
}  // namespace ductile::transport::shm
