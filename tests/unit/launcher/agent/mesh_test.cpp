#include "launcher/agent/mesh.hpp"

#include <gtest/gtest.h>

#include "launcher/network/secure_listener.hpp"

namespace ductile::launcher {
namespace {

TEST(Mesh, ACallThatIsDroppedIsRepeatedAndLosesNoMessage) {
  constexpr HostId first{1};
  constexpr HostId second{2};
  EventLoop loop;
  const Secret secret = Secret::make();
  std::vector<std::uint64_t> heard;
  const Mesh::Handlers handlers{
      [&](HostId, const PeerMessage& message) { heard.push_back(std::get<StoreReadReply>(message).serial); },
      [](AskAddress) { ADD_FAILURE() << "the address is known"; },
      [](const control::HostsSevered& report) { ADD_FAILURE() << report.reason; }};
  const auto timeout = [] { return 60 * os::second; };
  const auto warn = [](const Unreachable&) {};
  Mesh sender(loop, {first, secret, "", timeout, warn}, handlers);
  Mesh receiver(loop, {second, secret, "", timeout, warn}, handlers);
  int calls = 0;
  const SecureListener secure_listener(loop, "127.0.0.1", secret,
                                       [&](std::unique_ptr<SecureChannel> channel, const std::string&) {
                                         if (++calls > 1) {
                                           receiver.adopt(first, std::move(channel));
                                         }
                                       });

  sender.learn({{{second, {"127.0.0.1", secure_listener.port()}}}});
  sender.send(second, StoreReadReply{1});
  sender.send(second, StoreReadReply{2});
  Timer limit(loop, [] { throw std::runtime_error("the messages never came"); });
  limit.start(60 * os::second);
  loop.run_until([&] { return heard.size() == 2; });
  EXPECT_EQ(heard, (std::vector<std::uint64_t>{1, 2}));
  EXPECT_EQ(calls, 2);
}

}  // namespace
}  // namespace ductile::launcher
