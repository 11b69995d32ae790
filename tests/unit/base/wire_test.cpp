#include "base/wire.hpp"

#include <gtest/gtest.h>

#include "base/ids.hpp"

namespace ductile::wire {
namespace {

struct Empty {
  bool operator==(const Empty&) const = default;
};

struct Rich {
  Epoch epoch{};
  bool flag = false;
  std::optional<std::int64_t> maybe;
  std::vector<std::string> words;

  bool operator==(const Rich&) const = default;
};

using Message = std::variant<Empty, Rich>;

const Message sample = Rich{Epoch{7}, true, -5, {"", std::string("a\0b", 3)}};

TEST(Wire, DecodesWhatItEncoded) {
  EXPECT_EQ(decode<Message>(encode(sample)), sample);
  EXPECT_EQ(decode<Message>(encode(Message{Empty{}})), Message{Empty{}});
}

TEST(Wire, APlainStructIsItsMembersInOrder) {
  struct Nested {
    Address address;
    Message message;
    std::optional<Rich> rich;
  };
  Writer writer;
  writer(std::uint32_t{1}, std::uint32_t{2}, sample, false);
  EXPECT_EQ(encode(Nested{{ProcessId{1}, EndpointIndex{2}}, sample}), writer.take());
}

struct Listed {
  std::uint8_t kept = 1;
  std::uint8_t left_out = 2;

  void fields(auto& visit) { visit(kept); }
};

TEST(Wire, AListOfFieldsOverridesTheMembers) {
  EXPECT_EQ(encode(Listed{}), std::vector{std::byte{1}});
}

TEST(Wire, RefusesEveryPrefixOfAMessage) {
  const auto bytes = encode(sample);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(decode<Message>(std::span(bytes).first(size)), Error) << size;
  }
}

TEST(Wire, RefusesTrailingBytes) {
  auto bytes = encode(sample);
  bytes.push_back(std::byte{0});
  EXPECT_THROW(decode<Message>(bytes), Error);
}

TEST(Wire, RefusesAnUnknownKind) {
  EXPECT_THROW(decode<Message>(encode(std::uint16_t{2})), Error);
}

TEST(Wire, RefusesALengthBeyondTheMessage) {
  EXPECT_THROW(decode<std::vector<std::string>>(encode(std::uint32_t{0xffffffff})), Error);
}

}  // namespace
}  // namespace ductile::wire
