#include <fmt/core.h>
#include <gtest/gtest.h>

#include "control/simulator/script.hpp"

namespace ductile::control {
namespace {

TEST(Exit, ProgramsWithoutMpiAllFinishAndTheFirstErrorCounts) {
  Script job(3);
  EXPECT_EQ(job.exit(1, 4), "");
  EXPECT_EQ(job.exit(0, 5), "");
  EXPECT_EQ(job.exit(2, 0), "finish 4");
}

TEST(Exit, AnErrorAfterFinalizingLetsTheOthersFinish) {
  Script job(2);
  EXPECT_EQ(job.hello(0), "0: Welcome e0 g0");
  job.hello(1);
  job.say(0, InUse{false});
  EXPECT_EQ(job.exit(0, 3) + job.ring_alarms(), "");
  job.say(1, InUse{false});
  EXPECT_EQ(job.exit(1, 0), "finish 3");
}

TEST(Exit, LeavingWithoutFinalizingEndsTheJob) {
  for (const auto& [code, ending] : {std::pair{0, "finish 1"}, std::pair{7, "finish 7"}}) {
    Script job(2);
    job.connect_all();
    EXPECT_EQ(job.exit(1, code), ending);
    EXPECT_TRUE(job.reported("without finalizing"));
  }
}

TEST(Exit, AWrapperThatOutlivesItsCrashedProgramCannotHangTheJob) {
  Script job(2);
  job.connect_all();
  EXPECT_EQ(job.hang_up(1), "");
  EXPECT_EQ(job.ring_alarms(), "finish 1");
}

TEST(Exit, AnErrorBeforeHelloEndsTheJobOnceAnotherRankUsesMpi) {
  Script job(2);
  EXPECT_EQ(job.exit(0, 9), "");
  EXPECT_EQ(job.hello(1), "1: Welcome e0 g0; finish 9");
}

TEST(Exit, SuccessWithoutHelloEndsTheJobOnlyIfTheOthersStayInMpi) {
  Script stuck(2);
  stuck.hello(1);
  EXPECT_EQ(stuck.exit(0, 0), "");
  EXPECT_EQ(stuck.ring_alarms(), "finish 1");
  EXPECT_TRUE(stuck.reported("rank 0 on node exited without initializing MPI"));

  Script independent(2);
  independent.hello(1);
  independent.exit(0, 0);
  independent.say(1, InUse{false});
  EXPECT_EQ(independent.ring_alarms(), "");
  EXPECT_EQ(independent.exit(1, 0), "finish 0");
}

TEST(Exit, AnAbortCodeNeverWrapsToSuccess) {
  for (const auto& [code, ending] : {std::pair{42, "finish 42"}, {-1, "finish 255"}, {256, "finish 1"}}) {
    Script job(2);
    job.open_region();
    EXPECT_EQ(job.say(1, Abort{code, "no input"}), ending);
    EXPECT_TRUE(job.reported("no input"));
  }
}

TEST(Exit, EachProgramOfAWrapperScriptHasItsOwnAttachment) {
  Script job(2);
  job.hello(0);
  job.say(0, InUse{false});
  job.hang_up(0);
  EXPECT_EQ(job.hello(0), "0: Welcome e0 g1");
  EXPECT_EQ(job.hello(1), "1: Welcome e0 g0");
  job.say(1, InUse{false});
  job.hang_up(1);
  EXPECT_EQ(job.hello(1), "1: Welcome e0 g1");
  job.open_region();
  EXPECT_EQ(job.kill(0), "finish 137");
}

TEST(Stop, RanksGetTheGracePeriodWhateverTheOthersDo) {
  Script job(2);
  job.open_region();
  EXPECT_EQ(job.event(Signalled{SIGTERM}), "signal 15");
  EXPECT_EQ(job.kill(0, SIGTERM), "");
  EXPECT_EQ(job.ring_alarms(), "finish 143");
}

TEST(Stop, TheTimeLimitDecidesTheStatus) {
  Script job(2, {.time = os::second});
  job.exit(0, 3);
  EXPECT_EQ(job.ring_alarms(), "signal 15");
  EXPECT_EQ(job.exit(1, 0), "finish 124");
}

TEST(Recovery, AKilledRankIsReplacedAndSurvivorsRollBack) {
  Script job(2);
  EXPECT_EQ(job.open_region(), "all: RegionOpened e0");
  job.say(0, LeaveRegion{Epoch{0}});
  EXPECT_EQ(job.kill(1), "discard 1.0; all: RollBack e1 g1; start 1.1");
  EXPECT_TRUE(job.reported("rank 1 on node was killed by signal 9 (SIGKILL); recovering in epoch 1"));
  EXPECT_EQ(job.hello(1), "1: Welcome e1 g1");
  job.say(1, EnterRegion{Epoch{1}});
  EXPECT_EQ(job.say(0, EnterRegion{Epoch{0}}), "");
  EXPECT_EQ(job.say(0, EnterRegion{Epoch{1}}), "all: RegionOpened e1");
  EXPECT_EQ(job.say(1, LeaveRegion{Epoch{1}}), "");
  EXPECT_EQ(job.say(0, LeaveRegion{Epoch{1}}), "all: RegionClosed");
  EXPECT_EQ(job.kill(0), "finish 137");
}

TEST(Recovery, AReplacementThatWasNotLetInStartsAfresh) {
  Script job(3);
  job.open_region();
  job.kill(1);
  job.hello(1);
  const Incarnation outdated = job.who(1);
  EXPECT_EQ(job.kill(2), "discard 1.1; discard 2.0; all: RollBack e2 g2; start 1.2; start 2.2");
  EXPECT_EQ(job.event(Killed{outdated, SIGKILL}), "");
}

TEST(Recovery, RanksThatDieTogetherCostOneRecovery) {
  Script job(2, {.max_recoveries = 1});
  job.open_region();
  job.hang_up(1);
  EXPECT_EQ(job.kill(0), "");
  EXPECT_EQ(job.kill(1), "discard 0.0; discard 1.0; all: RollBack e1 g1; start 0.1; start 1.1");
  EXPECT_EQ(job.kill(1), "finish 137");
  EXPECT_TRUE(job.reported("--max-recoveries"));
}

TEST(Recovery, TheThirdCrashOfOneRankEndsTheJob) {
  Script job(2);
  for (const auto& [rank, signal] : {std::pair{0, SIGSEGV}, {1, SIGSEGV}, {0, SIGKILL}, {0, SIGABRT}}) {
    job.open_region();
    EXPECT_NE(job.kill(rank, signal).find("RollBack"), std::string::npos);
  }
  EXPECT_EQ(job.kill(0, SIGSEGV), "finish 139");
}

TEST(Recovery, AForwardedSignalIsNoFailure) {
  Script job(2);
  job.open_region();
  EXPECT_EQ(job.event(Signalled{SIGUSR1}), fmt::format("signal {}", SIGUSR1));
  EXPECT_EQ(job.kill(0, SIGUSR1), fmt::format("finish {}", 128 + SIGUSR1));
}

TEST(Recovery, NobodyWaitsForARankThatWillNotEnter) {
  Script finalized(2);
  finalized.connect_all();
  finalized.say(0, InUse{false});
  finalized.say(1, EnterRegion{});
  EXPECT_TRUE(finalized.ring_alarms().ends_with("finish 1"));
  EXPECT_TRUE(finalized.reported("rank 0 on node has finalized MPI while others wait for it at the entry"));

  Script replaced(2);
  replaced.open_region();
  replaced.kill(0);
  EXPECT_EQ(replaced.exit(0, 0), "finish 1");
}

TEST(Reattachment, WaitsUntilNothingIsInFlightAndAnswersEachRequest) {
  Script job(2);
  job.hello(0);
  EXPECT_EQ(job.say(0, Reattach{}), "0: ReattachOver");
  job.hello(1);
  EXPECT_EQ(job.say(0, Reattach{}), "all: Quiesce");
  EXPECT_EQ(job.say(0, Reattach{}), "");
  EXPECT_EQ(job.say(0, Drained{1, 5, 0}), "");
  EXPECT_EQ(job.say(1, Drained{1, 0, 4}), "");
  EXPECT_EQ(job.say(1, Drained{0, 0, 5}), "");
  EXPECT_EQ(job.say(1, Drained{1, 0, 5}), "all: Attach g1 stream");
  EXPECT_EQ(job.say(0, Attached{1}), "");
  EXPECT_EQ(job.say(1, Attached{1}), "all: Resume; 0: ReattachOver; 0: ReattachOver");
  EXPECT_EQ(job.rounds(), 1);
}

TEST(Reattachment, ADisconnectionEndsTheRoundAndBarsLaterOnes) {
  Script job(2);
  job.connect_all();
  job.say(1, InUse{false});
  job.say(0, Reattach{});
  EXPECT_EQ(job.hang_up(1), "all: Resume; 0: ReattachOver");
  EXPECT_EQ(job.say(0, Reattach{}), "0: ReattachOver");
  EXPECT_EQ(job.rounds(), 0);
}

TEST(Reattachment, ARollBackCancelsTheRoundAndReturnsToSharedMemory) {
  Script job(2);
  job.open_region();
  job.say(0, Reattach{});
  job.say(0, Drained{1});
  job.say(1, Drained{1});
  EXPECT_EQ(job.kill(1), "discard 1.0; all: RollBack e1 g2; start 1.1; 0: ReattachOver");
  job.hello(1);
  EXPECT_EQ(job.say(0, Reattach{}), "0: ReattachOver");
  job.open_region();
  EXPECT_EQ(job.say(0, Reattach{}), "all: Quiesce");
}

}  // namespace
}  // namespace ductile::control
