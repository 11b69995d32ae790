#include "store/uncommitted_puts.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ductile::store {
namespace {

using control::Lease;
using control::Piece;
using control::SegmentId;

/// For each byte that was put, its segment and its position there.
using Places = std::map<std::uint64_t, std::pair<SegmentId, Bytes>>;

void paint(Places& places, const Piece& piece) {
  for (Bytes index = 0; index < piece.size; ++index) {
    places[piece.offset + index] = {piece.segment, piece.position + index};
  }
}

Places places_of(const std::vector<Piece>& pieces) {
  Places places;
  std::uint64_t covered = 0;
  for (const Piece& piece : pieces) {
    EXPECT_TRUE(piece.size > 0 && piece.offset >= covered) << "the pieces overlap, or are out of order";
    covered = piece.end();
    paint(places, piece);
  }
  return places;
}

TEST(UncommittedPuts, EachByteIsWhereItsLatestPutLeftIt) {
  int overwritten = 0;
  for (unsigned seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    UncommittedPuts puts;
    Places expected;
    Piece piece;
    for (int put = 0; put < 12; ++put) {
      const std::uint32_t segment = number(piece.segment) + (random() % 4 == 0 ? 1 : 0);
      piece = {random() % 3 == 0 ? piece.end() : random() % 40, 1 + random() % 12, SegmentId{segment},
               Lease{segment + 1}, piece.position + piece.size};
      if (const auto earlier = puts.place_of(piece.offset, piece.size)) {
        EXPECT_TRUE(earlier->offset == piece.offset && earlier->size == piece.size);
        paint(expected, *earlier);
        ++overwritten;
      } else {
        puts.add(piece);
        paint(expected, piece);
      }
      EXPECT_TRUE(places_of(puts.pieces()) == expected);
    }
  }
  EXPECT_GT(overwritten, 100);
}

TEST(UncommittedPuts, RowsThatArePutInOrderMakeOnePiece) {
  UncommittedPuts puts;
  for (std::uint64_t row = 0; row < 1000; ++row) {
    puts.add({row * 8, 8, SegmentId{}, Lease{1}, 4096 + row * 8});
  }
  ASSERT_EQ(puts.pieces().size(), 1);
  EXPECT_EQ(puts.place_of(12, 7000).value_or(Piece{}).position, 4108);
  EXPECT_FALSE(puts.place_of(7999, 2));
}

}  // namespace
}  // namespace ductile::store
