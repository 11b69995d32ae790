#include "agent/note_relay.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace ductile::agent {
namespace {

using control::Generation;
using Lines = std::vector<std::string>;

constexpr ProcessId sender{0};
constexpr ProcessId recipient{1};
constexpr HostId other_host{2};

control::TransportNote make_note(std::uint32_t generation, const char* bytes = "note") {
  return {Generation{generation}, {sender}, {recipient}, bytes};
}

class NoteRelayTest : public testing::Test {
 protected:
  /// What has been told and sent since the last call.
  Lines news() { return std::exchange(news_, {}); }

  void start_recipient(std::uint32_t generation) {
    relay.on_started(recipient);
    relay.on_attached(recipient, Generation{generation});
  }

  /// The job has had the recipient, and has come to that generation.
  void overhear_job(std::uint32_t generation) {
    control::Placed placed;
    placed.hosts.append(other_host);
    placed.hosts.append(home_host);
    relay.overhear(placed);
    relay.overhear(control::Attach{.attachment = {Generation{generation}}});
  }

  NoteRelay relay{{
      [this](ProcessId process, const control::ToRank& message) {
        record("process", number(process), message);
      },
      [this](HostId host, const CoreMessage& message) { record("host", number(host), message); },
  }};

 private:
  void record(const char* kind, std::uint32_t id, const auto& message) {
    const auto* arrived = std::get_if<control::NoteArrived>(&message);
    const auto& subject = arrived != nullptr ? arrived->note : std::get<control::NoteReturned>(message).note;
    news_.push_back(
        fmt::format("{} {}: {} {}", kind, id, arrived != nullptr ? "arrived" : "returned", subject.bytes));
  }

  Lines news_;
};

TEST_F(NoteRelayTest, OneWaitsUntilItsProcessHasAttachedInItsGeneration) {
  relay.receive(other_host, make_note(1));
  relay.receive(other_host, make_note(1));
  relay.review();
  start_recipient(0);
  EXPECT_EQ(news(), Lines{});
  relay.on_attached(recipient, Generation{1});
  EXPECT_EQ(news(), Lines{"process 1: arrived note"});
}

TEST_F(NoteRelayTest, OneThatIsRepeatedIsDeliveredAgainUntilItsProcessHasEnded) {
  start_recipient(0);
  relay.receive(other_host, make_note(0));
  relay.receive(other_host, make_note(0));
  EXPECT_EQ(news(), Lines(2, "process 1: arrived note"));
  overhear_job(0);
  relay.on_ended(recipient);
  relay.review();
  EXPECT_EQ(news(), Lines{});
  relay.receive(other_host, make_note(0));
  EXPECT_EQ(news(), Lines{"host 2: returned note"});
}

TEST_F(NoteRelayTest, OneOfAGenerationThatItsProcessHasLeftIsReturnedUnlessThatIsRetired) {
  start_recipient(1);
  relay.receive(other_host, make_note(0));
  EXPECT_EQ(news(), Lines{"host 2: returned note"});
  relay.retire(Generation{0});
  relay.receive(other_host, make_note(0));
  EXPECT_EQ(news(), Lines{});
}

TEST_F(NoteRelayTest, OneForAProcessThatNeverStartsIsReturnedOnceTheOrdersShowThat) {
  relay.receive(other_host, make_note(0));
  EXPECT_EQ(news(), Lines{});
  overhear_job(0);
  EXPECT_TRUE(relay.needs_review());
  relay.review();
  EXPECT_EQ(news(), Lines{"host 2: returned note"});
}

TEST_F(NoteRelayTest, OneThatOvertakesTheStartOfAReplacementReachesIt) {
  overhear_job(0);
  start_recipient(0);
  relay.on_ended(recipient);
  relay.receive(other_host, make_note(1));
  relay.review();
  overhear_job(1);
  relay.on_started(recipient);
  relay.review();
  EXPECT_EQ(news(), Lines{});
  relay.on_attached(recipient, Generation{1});
  EXPECT_EQ(news(), Lines{"process 1: arrived note"});
}

TEST_F(NoteRelayTest, TheLatestThatWentToALostHostIsReturned) {
  relay.forget(other_host);
  relay.send({other_host, make_note(0, "first")});
  relay.send({other_host, make_note(0, "second")});
  EXPECT_EQ(news(), (Lines{"host 2: arrived first", "host 2: arrived second"}));
  relay.forget(other_host);
  relay.forget(other_host);
  EXPECT_EQ(news(), Lines{"process 0: returned second"});
}

TEST_F(NoteRelayTest, OneFromALostHostIsNeverDelivered) {
  relay.receive(other_host, make_note(0));
  relay.forget(other_host);
  start_recipient(0);
  EXPECT_EQ(news(), Lines{});
}

TEST_F(NoteRelayTest, RetiredGenerationsCountAgainAfterAReturnToACheckpoint) {
  relay.retire(Generation{3});
  relay.clear();
  relay.receive(other_host, make_note(1));
  start_recipient(1);
  EXPECT_EQ(news(), Lines{"process 1: arrived note"});
}

}  // namespace
}  // namespace ductile::agent
