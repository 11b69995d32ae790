// Fuzzes the decoder of everything that mpiexec and the agents say to each other.

#include "launcher/cluster/messages.hpp"

#include <gtest/gtest.h>

#include <cstring>

#include "base/error_of.hpp"
#include "launcher/cluster/bootstrap.hpp"
#include "launcher/cluster/inventor.hpp"
#include "launcher/complaint.hpp"

namespace ductile::launcher {
namespace {

/// Turns a message's bytes into the message, and that into bytes again.
using Recoder = std::string (*)(const std::string&);
using Sampler = std::string (*)(std::mt19937_64&);

template <class Message>
std::string bytes_of(const Message& message) {
  const std::vector<std::byte> bytes = wire::encode(message);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class Message>
Message invent(std::mt19937_64& random) {
  Message message{};
  Inventor inventor(random);
  inventor(message);
  return message;
}

std::string damage(std::string bytes, const std::string& other, std::mt19937_64& random) {
  for (auto changes = 1 + random() % 3; changes > 0 && !bytes.empty(); --changes) {
    const Bytes at = random() % bytes.size();
    const Bytes size = std::min(Bytes{1} << random() % 4, bytes.size() - at);
    const std::array<std::uint64_t, 5> values{0, ~0ULL, 1ULL << random() % 64, bytes.size() - at, random()};
    if (const auto kind = random() % 8; kind == 0) {
      bytes.erase(at, size);
    } else if (kind == 1) {
      bytes.insert(at, other.substr(random() % other.size()));
    } else {
      std::memcpy(&bytes[at], &values[random() % values.size()], size);
    }
  }
  return bytes;
}

/// Damaged bytes give an Error, or a message that is as good as any. Nothing else may happen.
void fuzz(Sampler sample, Recoder recode) {
  const char* wanted = std::getenv("DUCTILE_FUZZ_ROUNDS");
  const int rounds = wanted != nullptr ? std::stoi(wanted) : 2000;
  int accepted = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const std::string good = sample(random);
    ASSERT_EQ(recode(good), good);
    ASSERT_TRUE(error_of([&] { recode(good.substr(0, random() % good.size())); }));
    ASSERT_TRUE(error_of([&] { recode(good + "00"); }));
    const std::string other = sample(random);
    std::string taken;
    if (!error_of([&] { taken = recode(damage(good, other, random)); })) {
      ASSERT_EQ(recode(taken), taken);
      ++accepted;
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, rounds - rounds / 10);
}

template <class Message>
void fuzz() {
  fuzz([](std::mt19937_64& random) { return bytes_of(invent<Message>(random)); },
       [](const std::string& bytes) { return bytes_of(decode_message<Message>(bytes)); });
}

std::string line_of(const Bootstrap& bootstrap) {
  const std::string line = encode_bootstrap(bootstrap);
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  return line.substr(0, line.size() - 1);
}

TEST(Decoding, Hellos) {
  fuzz<ConnectionHello>();
}

TEST(Decoding, Setups) {
  fuzz<AgentSetup>();
}

TEST(Decoding, Orders) {
  fuzz<ToAgent>();
}

TEST(Decoding, Reports) {
  fuzz<FromAgent>();
}

TEST(Decoding, MessagesBetweenAgents) {
  fuzz<PeerMessage>();
}

TEST(Decoding, ASetWithMoreIdsThanThereAreIsRefused) {
  using Runs = std::vector<ProcessSet::Run>;
  const auto decode = [](const Runs& runs) { return decode_message<ProcessSet>(bytes_of(runs)); };
  EXPECT_EQ(decode({{ProcessId{UINT32_MAX}, 1}}).size(), 1);
  expect_complaint([&] { decode({{ProcessId{UINT32_MAX}, 2}}); }, "more ids than there are");
  expect_complaint(
      [&] {
        decode({{ProcessId{1}, UINT32_MAX}, {ProcessId{0}, 1}});
      },
      "more ids than there are");
}

TEST(Decoding, Bootstraps) {
  fuzz([](std::mt19937_64& random) { return line_of(invent<Bootstrap>(random)); },
       [](const std::string& line) { return line_of(decode_bootstrap(line)); });
}

TEST(Bootstrap, AnotherReleaseOrAUserIsTurnedAway) {
  expect_complaint([] { decode_bootstrap("0.0.0-other 00"); }, "mpiexec is of 0.0.0-other");
  expect_complaint([] { decode_bootstrap(""); }, "for mpiexec's own use");
  expect_complaint([] { decode_bootstrap("help me"); }, "for mpiexec's own use");
}

}  // namespace
}  // namespace ductile::launcher
