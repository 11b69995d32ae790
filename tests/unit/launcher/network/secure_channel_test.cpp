#include "launcher/network/secure_channel.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <list>

#include "launcher/network/secure_listener.hpp"

namespace ductile::launcher {
namespace {

std::vector<std::byte> as_message(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

/// A channel that keeps all that comes.
struct Talker {
  Talker(EventLoop& loop, os::Descriptor socket, const Secret& secret, Cipher::End end)
      : channel(loop, std::move(socket), secret, end, [this] {
          while (std::optional<std::string> message = channel.receive()) {
            heard.push_back(std::move(*message));
          }
        }) {}

  SecureChannel channel;
  std::vector<std::string> heard;
};

class Channels : public testing::Test {
 protected:
  Channels() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    far_socket = os::Descriptor(ends[0]);
    listener.emplace(loop, os::Descriptor(ends[1]), secret, Cipher::End::listener);
  }

  void await(const std::function<bool()>& condition) {
    Timer limit(loop, [] { throw std::runtime_error("it never came to pass"); });
    limit.start(60 * os::second);
    loop.run_until(condition);
  }

  Talker& call(const Secret& known) {
    return caller.emplace(loop, std::move(far_socket), known, Cipher::End::caller);
  }

  /// Has the caller prove itself, and then sends these bytes past its channel.
  void inject(std::string_view bytes) {
    call(secret).channel.send(as_message("proof"));
    await([&] { return !listener->heard.empty(); });
    EXPECT_EQ(::send(caller->channel.socket().get(), bytes.data(), bytes.size(), 0), std::ssize(bytes));
  }

  std::string await_failure() {
    await([&] { return listener->channel.failure().has_value(); });
    return listener->channel.failure().value_or("");
  }

  EventLoop loop;
  Secret secret = Secret::make();
  os::Descriptor far_socket;
  std::optional<Talker> listener;
  std::optional<Talker> caller;
};

TEST_F(Channels, BothEndsSendMoreThanTheSocketHoldsBeforeTheyHaveMet) {
  const std::vector<std::string> sent{"first", std::string(3 * mebibyte, 'x'), "", "last"};
  call(secret);
  for (const std::string& message : sent) {
    caller->channel.send(as_message(message));
    listener->channel.send(as_message(message));
  }
  EXPECT_FALSE(caller->channel.is_flushed());
  await([&] { return listener->heard.size() == sent.size() && caller->heard.size() == sent.size(); });
  EXPECT_TRUE(listener->heard == sent && caller->heard == sent);
  EXPECT_TRUE(caller->channel.is_flushed() && !caller->channel.failure());
}

TEST_F(Channels, TheLastWordsComeBeforeTheEnd) {
  inject("");
  caller->channel.send(as_message("farewell"));
  caller.reset();
  listener->channel.send(as_message("too late"));
  await_failure();
  EXPECT_EQ(listener->heard.back(), "farewell");
}

TEST_F(Channels, ACallerWithAnotherSecretIsCutOff) {
  call(Secret::make()).channel.send(as_message("hello"));
  EXPECT_EQ(await_failure(), "the other end does not know the job's secret");
  await([&] { return caller->channel.failure().has_value(); });
  EXPECT_TRUE(listener->heard.empty());
}

TEST_F(Channels, NothingCountsAfterAForgedFrame) {
  inject(std::string(20, '\0'));
  caller->channel.send(as_message("genuine"));
  EXPECT_EQ(await_failure(), "the other end does not know the job's secret");
  EXPECT_EQ(listener->heard.size(), 1);
}

TEST_F(Channels, AnOversizedFrameEndsIt) {
  inject("\xff\xff\xff\xff");
  EXPECT_EQ(await_failure(), "the other end has announced a frame of 4294967295 bytes");
}

TEST_F(Channels, HalfAFrameIsNoMessage) {
  inject(std::string("\x09\0\0\0half", 8));
  ::shutdown(caller->channel.socket().get(), SHUT_WR);
  EXPECT_EQ(await_failure(), "the connection was closed");
  EXPECT_EQ(listener->heard.size(), 1);
}

TEST_F(Channels, AListenerAdmitsOnlyTheJobHoweverManyOthersWait) {
  std::vector<std::string> admitted;
  const SecureListener secure_listener(
      loop, "127.0.0.1", secret,
      [&](auto /*channel*/, const std::string& first) { admitted.push_back(first); });
  const TcpAddress address{"127.0.0.1", secure_listener.port()};
  std::list<Talker> strangers;
  while (strangers.size() < 300) {
    strangers.emplace_back(loop, begin_connecting(address), Secret::make(), Cipher::End::caller);
  }
  strangers.back().channel.send(as_message("let me in"));
  Talker agent(loop, begin_connecting(address), secret, Cipher::End::caller);
  agent.channel.send(as_message("agent"));
  await([&] {
    return !admitted.empty() && strangers.front().channel.failure() && strangers.back().channel.failure();
  });
  EXPECT_EQ(admitted, std::vector<std::string>{"agent"});
}

}  // namespace
}  // namespace ductile::launcher
