#include "launcher/network/cipher.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/error_of.hpp"
#include "launcher/complaint.hpp"

namespace ductile::launcher {
namespace {

using Texts = std::vector<std::string>;

constexpr const char* forgery = "does not know the job's secret";

std::string frame_of(Cipher& sender, std::string_view message) {
  std::string frame;
  sender.seal(std::as_bytes(std::span(message)), frame);
  return frame;
}

std::string announcement_of(std::uint32_t size) {
  return {reinterpret_cast<const char*>(&size), sizeof size};
}

/// What has come before a failure stays in `messages`.
void open_all(Cipher& receiver, std::string_view bytes, Texts& messages) {
  receiver.feed(bytes);
  while (std::optional<std::string> message = receiver.open()) {
    messages.push_back(std::move(*message));
  }
}

Texts open_all(Cipher& receiver, std::string_view bytes) {
  Texts messages;
  open_all(receiver, bytes, messages);
  return messages;
}

/// The caller can seal, and the listener has yet to hear its greeting.
struct Ends {
  Ends() { open_all(caller, listener.greeting()); }

  Secret secret = Secret::make();
  Cipher caller{secret, Cipher::End::caller};
  Cipher listener{secret, Cipher::End::listener};
};

TEST(Cipher, MessagesArriveHoweverTheStreamIsDivided) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Ends ends;
    const Texts sent{"first", "", std::string(random() % 20000, 'x'), std::string("\0\n", 2)};
    std::string stream = ends.caller.greeting();
    for (const std::string& message : sent) {
      stream += frame_of(ends.caller, message);
    }
    Texts received;
    for (Bytes at = 0, size = 0; at < stream.size(); at += size) {
      size = 1 + random() % (1U << seed % 12);
      open_all(ends.listener, stream.substr(at, size), received);
    }
    EXPECT_EQ(received, sent) << seed;
    EXPECT_EQ(open_all(ends.caller, frame_of(ends.listener, "back")), Texts{"back"});
  }
}

TEST(Cipher, TheStreamShowsNeitherTheTextNorARepetition) {
  Ends ends;
  const std::string frame = frame_of(ends.caller, "PASSWORD=swordfish");
  EXPECT_EQ(frame.find("swordfish"), std::string::npos);
  EXPECT_NE(frame, frame_of(ends.caller, "PASSWORD=swordfish"));
}

TEST(Cipher, AnotherSecretProvesNothing) {
  Ends ends;
  Cipher stranger(Secret::make(), Cipher::End::caller);
  open_all(stranger, ends.listener.greeting());
  expect_complaint([&] { open_all(ends.listener, stranger.greeting() + frame_of(stranger, "hello")); },
                   forgery);
  EXPECT_FALSE(ends.listener.is_authenticated());
}

TEST(Cipher, AnotherProtocolIsRefusedAtItsFirstByte) {
  Ends ends;
  expect_complaint([&] { open_all(ends.listener, "G"); }, "does not speak");
}

TEST(Cipher, NoBitCanBeAltered) {
  Ends ends;
  const std::string stream = ends.caller.greeting() + frame_of(ends.caller, "kill rank 3");
  for (Bytes bit = 0; bit < 8 * stream.size(); ++bit) {
    // With enough behind it for any length that it may now claim.
    std::string altered = stream + std::string(Cipher::max_first_frame + 16, '\0');
    altered[bit / 8] = static_cast<char>(altered[bit / 8] ^ 1 << bit % 8);
    Cipher listener = ends.listener;
    Texts received;
    EXPECT_TRUE(error_of([&] { open_all(listener, altered, received); })) << bit;
    EXPECT_EQ(received, Texts()) << bit;
  }
}

TEST(Cipher, AFrameCountsOnlyInItsPlace) {
  Ends ends;
  open_all(ends.listener, ends.caller.greeting());
  const Texts frames{frame_of(ends.caller, "one"), frame_of(ends.caller, "two"),
                     frame_of(ends.caller, "three")};
  const std::string reflected = frame_of(ends.listener, "own") + frame_of(ends.listener, "own");
  for (const std::string& next : {frames[0], frames[2], reflected.substr(reflected.size() / 2)}) {
    Cipher listener = ends.listener;
    EXPECT_EQ(open_all(listener, frames[0]), Texts{"one"});
    expect_complaint([&] { open_all(listener, next); }, forgery);
  }
}

TEST(Cipher, ARecordingIsOfNoUseOnAnotherConnection) {
  Ends ends;
  const std::string recording = ends.caller.greeting() + frame_of(ends.caller, "hello");
  Cipher later(ends.secret, Cipher::End::listener);
  expect_complaint([&] { open_all(later, recording); }, forgery);
  EXPECT_EQ(open_all(ends.listener, recording), Texts{"hello"});
}

TEST(Cipher, ARecordedListenerProvesNothingToAnotherCaller) {
  Ends ends;
  open_all(ends.listener, ends.caller.greeting());
  const std::string answer = frame_of(ends.listener, "welcome");
  Cipher later(ends.secret, Cipher::End::caller);
  expect_complaint([&] { open_all(later, ends.listener.greeting() + answer); }, forgery);
  EXPECT_EQ(open_all(ends.caller, answer), Texts{"welcome"});
}

TEST(Cipher, ASecretOfAnotherSizeIsRefused) {
  expect_complaint([] { Cipher({"short"}, Cipher::End::caller).greeting(); }, "has 5 bytes");
}

TEST(Cipher, AnEchoProvesNothing) {
  Cipher caller(Secret::make(), Cipher::End::caller);
  open_all(caller, caller.greeting());
  expect_complaint([&] { open_all(caller, frame_of(caller, "hello")); }, forgery);
}

TEST(Cipher, AFrameThatIsCutShortGivesNothing) {
  Ends ends;
  const std::string stream = ends.caller.greeting() + frame_of(ends.caller, "hello");
  for (Bytes size = 0; size < stream.size(); ++size) {
    Cipher listener = ends.listener;
    EXPECT_EQ(open_all(listener, stream.substr(0, size)), Texts()) << size;
    EXPECT_FALSE(listener.is_authenticated());
  }
}

TEST(Cipher, AnOversizedFrameIsRefusedOnItsAnnouncement) {
  Ends ends;
  const auto expect_limit = [&](std::uint32_t limit) {
    Cipher patient = ends.listener;
    Cipher refusing = ends.listener;
    EXPECT_EQ(open_all(patient, announcement_of(limit)), Texts());
    expect_complaint([&] { open_all(refusing, announcement_of(limit + 1)); },
                     fmt::format("{} bytes", limit + 1));
  };
  open_all(ends.listener, ends.caller.greeting());
  expect_limit(Cipher::max_first_frame);
  open_all(ends.listener, frame_of(ends.caller, "proof"));
  expect_limit(Cipher::max_frame);
}

}  // namespace
}  // namespace ductile::launcher
