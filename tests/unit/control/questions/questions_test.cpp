#include <gtest/gtest.h>

#include "base/error_of.hpp"
#include "control/questions/dictionaries.hpp"
#include "control/simulator/script.hpp"

namespace ductile::control {
namespace {

TEST(Commit, ALateAskerIsRefusedLikeTheOthersWhenAMemberHasEnded) {
  Script job(3);
  job.connect_all();
  const Party all{1, 0, ProcessSet({}, 3)};
  job.ask(0, Commit{}, all);
  job.say(2, InUse{false});
  EXPECT_EQ(job.exit(2, 0), "0: Refusal (a process has failed)");
  EXPECT_EQ(job.ask(1, Commit{}, all), "1: Refusal (a process has failed)");
}

TEST(Commit, DisjointCommunicatorsWithOneContextAreRevokedApart) {
  Script job(4);
  job.connect_all();
  const ProcessSet upper(ProcessId{2}, 2);
  job.ask(2, Commit{}, Party{7, 0, upper});
  EXPECT_EQ(job.say(0, Revoke{{}, 7, ProcessSet({}, 2)}), "all: Revoked");
  EXPECT_EQ(job.say(1, Revoke{{}, 7, ProcessSet({}, 2)}), "");
  EXPECT_EQ(job.say(3, Revoke{{}, 7, upper}), "all: Revoked; 2: Refusal (the communicator has been revoked)");
}

TEST(Commit, AHoleAndTooLargeALoanAreRefused) {
  Script job(1);
  job.connect_all();
  EXPECT_EQ(job.ask(0, Borrow{SIZE_MAX}),
            "0: Refusal (18446744073709551615 bytes do not fit in the store, which has 67108864 of its "
            "67108864 bytes of memory left)");
  job.ask(0, Borrow{100});
  const auto file = std::get<SegmentFile>(job.reply());
  const std::vector<Piece> pieces{{0, 4, file.segment, file.lease, 0}, {6, 4, file.segment, file.lease, 4}};
  EXPECT_EQ(job.ask(0, Commit{{{"x", pieces}}, {file.segment}}, Party{1, 0, ProcessSet({}, 1)}), "0: Done");
  EXPECT_EQ(job.ask(0, Locate{"x", 2, 6}), "0: Refusal (nobody has put byte 4 of 'x', which has 10 bytes)");
  EXPECT_EQ(job.ask(0, Locate{"x", 7, 3}), "0: Location");
}

TEST(Dictionaries, WhatDoesNotFitIsRefusedWholeAndRemovalMakesRoom) {
  using Use = UseDictionary::Use;
  Outbox out;
  Dictionaries dictionaries(out, mebibyte);
  const auto error_in = [&](const UseDictionary& request) -> std::string {
    const auto error = error_of([&] { dictionaries.use({}, home_host, request); });
    return error ? error->what() : "";
  };
  EXPECT_EQ(error_in({Use::create, "full"}), "");
  EXPECT_EQ(error_in({Use::publish, "full", {{"k", std::string(mebibyte - 1261, 'v')}}}), "");
  const std::string value(500, 'v');
  EXPECT_EQ(error_in({Use::create, "d"}), "");
  EXPECT_EQ(error_in({Use::publish, "d", {{"a", value}, {"b", value}}}),
            "the job's dictionaries are full: together they can hold 1 MiB");
  EXPECT_EQ(error_in({Use::unpublish, "d", {{"a", ""}}}), "the dictionary 'd' has no key 'a'");
  for (int turn = 0; turn < 10; ++turn) {
    EXPECT_EQ(error_in({Use::publish, "d", {{"a", value}}}), "");
    EXPECT_EQ(error_in({Use::replace, "d", {{"a", value}}}), "");
    EXPECT_EQ(error_in({Use::remove, "d"}), "");
    EXPECT_EQ(error_in({Use::create, "d"}), "");
  }
}

TEST(Dictionaries, EachHostHasItsOwnEntries) {
  using Use = UseDictionary::Use;
  Outbox out;
  Dictionaries dictionaries(out);
  const auto use = [&](std::uint32_t host, const UseDictionary& request) {
    dictionaries.use({ProcessId{host}, Ticket{number(request.use)}}, HostId{host}, request);
    return transcript(out.take_actions());
  };
  use(0, {Use::create_for_each_host, "d"});
  EXPECT_EQ(use(1, {Use::wait_for, "d", {{"k", ""}}}), "");
  EXPECT_EQ(use(0, {Use::publish, "d", {{"k", "v"}}}), "0: Done");
  EXPECT_EQ(use(1, {Use::publish, "d", {{"k", "w"}}}), "1: Found; 1: Done");
}

TEST(Dictionaries, AHostsEntriesFollowItsRanksOrTheMoveIsRefused) {
  using Use = UseDictionary::Use;
  constexpr HostId first{0};
  constexpr HostId second{1};
  constexpr HostId third{2};
  Outbox out;
  Dictionaries dictionaries(out);
  dictionaries.use({}, first, {Use::create_for_each_host, "d"});
  dictionaries.use({}, first, {Use::publish, "d", {{"k", "v"}}});
  dictionaries.use({}, second, {Use::publish, "d", {{"k", "w"}}});
  EXPECT_NE(dictionaries.obstacle_to_move({{first, {second}}}), std::nullopt);
  const Dictionaries::Heirs split{{first, {first, third}}};
  EXPECT_EQ(dictionaries.obstacle_to_move(split), std::nullopt);
  dictionaries.follow_move(split, Membership({}));
  const auto tables = dictionaries.save().dictionaries.at("d").tables;
  EXPECT_EQ(tables.at(first).at("k") + tables.at(second).at("k") + tables.at(third).at("k"), "vwv");

  dictionaries.use({}, first, {Use::wait_for, "d", {{"late", ""}}});
  EXPECT_NE(dictionaries.obstacle_to_move(split), std::nullopt);
  EXPECT_EQ(dictionaries.obstacle_to_move({{first, {third}}}), std::nullopt);
  dictionaries.use({}, third, {Use::publish, "d", {{"late", "x"}}});
  EXPECT_NE(dictionaries.obstacle_to_move({{first, {third}}}), std::nullopt);
}

}  // namespace
}  // namespace ductile::control
