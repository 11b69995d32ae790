#include "launcher/cluster/failure_detector.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>

namespace ductile::launcher {
namespace {

TEST(FailureDetector, ARanksReportWaitsUntilAStallIsOver) {
  EventLoop loop;
  std::vector<std::string> lines;
  FailureDetector detector(loop, {},
                           {[](std::uint64_t) { return "n1"; },
                            [](std::uint64_t, const std::string& reason) { ADD_FAILURE() << reason; },
                            [&](const std::string& line) { lines.push_back(line); }});
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  detector.heartbeats().add(1, os::Descriptor(ends[0]));
  Timer limit(loop, [] { throw std::runtime_error("it never came to pass"); });
  limit.start(60 * os::second);

  bool is_delivered = false;
  detector.defer_past_stall([&] { is_delivered = true; });
  loop.run_until([&] { return !lines.empty(); });
  detector.note_unreachable("n2", "n1", "the silence explains it");
  EXPECT_FALSE(is_delivered);

  HeartbeatMonitor agent(HeartbeatMonitor::Side::agent, {}, [](std::uint64_t, HeartbeatMonitor::Liveness) {});
  agent.add(0, os::Descriptor(ends[1]));
  loop.run_until([&] { return is_delivered; });
  EXPECT_EQ(lines,
            (std::vector<std::string>{"the host n1 is silent; waiting up to 10 min for it (--host-timeout)",
                                      "the host n1 is back"}));
}

}  // namespace
}  // namespace ductile::launcher
