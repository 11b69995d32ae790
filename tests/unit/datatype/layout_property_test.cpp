#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "datatype/buffer.hpp"
#include "datatype/cursor.hpp"
#include "datatype/external32.hpp"
#include "datatype/type_map_model.hpp"

namespace ductile::datatype {
namespace {

using ByteVector = std::vector<std::byte>;

constexpr unsigned seeds = 1500;

/// An array of a random type, in memory that holds all its bytes and no more.
struct Trial {
  explicit Trial(unsigned seed)
      : generator(seed), sample(generator.type(static_cast<int>(seed % 5) + 1)), layout(*sample.layout) {
    const bool is_long = layout.size() < 100 && generator.between(0, 3) == 0;
    count = generator.between(1, is_long ? 150 : 3);
    array.append_block(count, sample.map, 0);
    places = array.byte_displacements();
    bounds = array.true_bounds();
  }

  std::byte* base(ByteVector& memory) const { return displaced(memory.data(), -bounds.low); }
  std::byte& at(ByteVector& memory, Displacement place) const {
    return memory.at(static_cast<std::size_t>(place - bounds.low));
  }

  ByteVector new_memory() const { return ByteVector(static_cast<std::size_t>(bounds.length())); }

  /// Memory in which only the array's own bytes are not 0.
  ByteVector filled_memory() {
    ByteVector memory = new_memory();
    for (const Displacement place : places) {
      at(memory, place) = static_cast<std::byte>(generator.between(1, 255));
    }
    return memory;
  }

  ByteVector gather(ByteVector& memory) const {
    ByteVector packed;
    for (const Displacement place : places) {
      packed.push_back(at(memory, place));
    }
    return packed;
  }

  /// Cuts the packed form at random, and gives the pieces last first, so that each must seek.
  std::vector<std::pair<Bytes, Bytes>> pieces() {
    std::vector<std::pair<Bytes, Bytes>> all;
    const Count longest = generator.between(0, 1) == 0 ? 40 : static_cast<Count>(places.size());
    for (Bytes end = places.size(); end > 0;) {
      const Bytes size = std::min(end, static_cast<Bytes>(generator.between(1, longest)));
      end -= size;
      all.emplace_back(end, size);
    }
    return all;
  }

  model::Generator generator;
  model::Sample sample;
  const Layout& layout;
  Count count = 0;
  model::NaiveMap array;
  std::vector<Displacement> places;
  Span bounds;
};

void check_bounds(Trial& trial) {
  const model::NaiveMap& map = trial.sample.map;
  EXPECT_EQ(trial.layout.size(), map.byte_displacements().size());
  EXPECT_EQ(trial.layout.lower_bound(), map.lower_bound());
  EXPECT_EQ(trial.layout.extent(), map.extent());
  EXPECT_EQ(trial.layout.true_lower_bound(), map.true_bounds().low);
  EXPECT_EQ(trial.layout.true_extent(), map.true_bounds().length());
}

void check_contiguity(Trial& trial) {
  const auto is_gap = [](Displacement one, Displacement next) { return next != one + 1; };
  const auto& places = trial.places;
  const bool is_one_run = std::adjacent_find(places.begin(), places.end(), is_gap) == places.end();
  if (!places.empty()) {
    EXPECT_EQ(trial.layout.is_contiguous(trial.count), is_one_run);
  }
}

void check_packing(Trial& trial) {
  ByteVector memory = trial.filled_memory();
  const Buffer buffer(trial.base(memory), trial.count, trial.layout);
  ByteVector packed(buffer.size());
  for (const auto& [offset, size] : trial.pieces()) {
    ByteVector piece(size);
    buffer.read(offset, piece);
    std::copy(piece.begin(), piece.end(), &packed[offset]);
  }
  EXPECT_TRUE(packed == trial.gather(memory));

  ByteVector unpacked = trial.new_memory();
  const Buffer target(trial.base(unpacked), trial.count, trial.layout);
  for (const auto& [offset, size] : trial.pieces()) {
    target.write(offset, ByteVector(&packed[offset], &packed[offset] + size));
  }
  EXPECT_TRUE(unpacked == memory);

  ByteVector copied = trial.new_memory();
  copy(buffer, Buffer(trial.base(copied), trial.count, trial.layout), buffer.size());
  EXPECT_TRUE(copied == memory);
}

void check_runs(Trial& trial) {
  std::vector<Displacement> places(trial.places.size());
  for (const auto& [offset, size] : trial.pieces()) {
    const Bytes first = offset;
    Bytes next = first;
    for_each_run(trial.layout, offset, size, [&](Displacement start, Bytes length) {
      EXPECT_TRUE(next == first || start != places[next - 1] + 1) << "two runs touch";
      for (Bytes byte = 0; byte < length; ++byte) {
        places.at(next++) = start + static_cast<Displacement>(byte);
      }
    });
    EXPECT_EQ(next, offset + size);
  }
  EXPECT_TRUE(places == trial.places);
}

void check_elements(Trial& trial) {
  const Signature& signature = trial.layout.signature();
  std::set<ElementType> types;
  Count elements = 0;
  Bytes size = 0;
  for (const model::Entry& entry : trial.array.data().entries) {
    types.insert(entry.type);
    ++elements;
    size += static_cast<Bytes>(entry.size());
    ASSERT_EQ(signature.elements_in(size), elements);
    ASSERT_EQ(signature.size_of(elements), size);
    ASSERT_EQ(signature.elements_in(size - 1).has_value(), entry.size() == 1);
  }
  EXPECT_EQ(trial.layout.element_type(), types.size() == 1 ? std::optional(*types.begin()) : std::nullopt);
}

void check_external32(Trial& trial) {
  ByteVector memory = trial.filled_memory();
  ByteVector expected;
  for (const model::Entry& entry : trial.array.data().entries) {
    const ElementFormat storage = format_of(entry.type);
    for (Bytes part = 0; part < storage.size(); part += storage.part_size) {
      for (Bytes byte = storage.external_part_size; byte-- > 0;) {
        expected.push_back(trial.at(memory, entry.displacement + static_cast<Displacement>(part + byte)));
      }
    }
  }
  ByteVector external(external32_size(trial.layout, trial.count));
  pack_external32(trial.layout, trial.base(memory), external);
  EXPECT_TRUE(external == expected);

  // A long comes back without its upper half, which matters only where another element overlaps it.
  if (std::set(trial.places.begin(), trial.places.end()).size() == trial.places.size()) {
    ByteVector unpacked = trial.new_memory();
    unpack_external32(trial.layout, trial.base(unpacked), expected);
    pack_external32(trial.layout, trial.base(unpacked), external);
    EXPECT_TRUE(external == expected);
  }
}

TEST(RandomLayouts, AgreeWithTheNaiveTypeMap) {
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Trial trial(seed);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << trial.count << " of "
                                    << trial.sample.recipe);
    check_bounds(trial);
    check_contiguity(trial);
    check_packing(trial);
    check_runs(trial);
    check_elements(trial);
    check_external32(trial);
  }
}

}  // namespace
}  // namespace ductile::datatype
