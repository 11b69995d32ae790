#include <gtest/gtest.h>

#include "control/simulator/script.hpp"

namespace ductile::control {
namespace {

constexpr const char* whole_job = "ductile://job";

/// A job whose ranks have made a communicator from ductile://job.
Script elastic_job(std::uint32_t size, Limits limits = {}) {
  Script job(size, limits);
  job.connect_all();
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    job.ask(rank, JoinRound{whole_job});
  }
  return job;
}

/// As "0 1|2", or the refusal.
std::string outputs_of(Script& job, const Operate& request) {
  job.ask(0, request);
  const Reply reply = job.reply();
  if (const auto* refusal = std::get_if<Refusal>(&reply)) {
    return refusal->reason;
  }
  std::string text;
  for (const std::string& name : std::get<Operated>(reply).outputs) {
    text += job.members_of(name) + "|";
  }
  return text;
}

TEST(SetOperations, OutputsComeInOrderAndKeepTheFirstInputsOrder) {
  Script job = elastic_job(4);
  const std::string last = name_of(ProcessId{3});
  EXPECT_EQ(outputs_of(job, {SetOperation::split, {whole_job}, {}, {}, {1, 0, 3}}), "0||1 2 3|");
  EXPECT_EQ(outputs_of(job, {SetOperation::unite, {last, "ductile://set/1", whole_job}}), "3 0 1 2|");
  EXPECT_EQ(outputs_of(job, {SetOperation::intersect, {"ductile://set/4", "ductile://set/3"}}), "3 1 2|");
  EXPECT_EQ(outputs_of(job, {SetOperation::subtract, {whole_job, last, "ductile://set/1"}}), "1 2|");
  EXPECT_EQ(outputs_of(job, {SetOperation::sub, {last}}), "3|");
  EXPECT_EQ(outputs_of(job, {SetOperation::shrink, {whole_job}, {}, 1}), "2|0 1|");
  job.ask(0, Operate{SetOperation::replace, {whole_job}, 1, 1});
  job.arrive(4);
  EXPECT_EQ(job.members_of(std::get<Operated>(job.reply()).outputs.at(2)), "0 4");
  EXPECT_EQ(job.members_of("ductile://job@2") + "|" + job.members_of(whole_job), "0 1 2|0 4");
}

TEST(SetOperations, BadInputIsNamedAndChangesNothing) {
  Script job = elastic_job(2, {.processes = 3});
  const std::vector<std::pair<Operate, std::string>> cases{
      {{SetOperation::grow, {whole_job}}, "info lacks mpi_num_procs_add, the number of processes to add"},
      {{SetOperation::shrink, {whole_job}, {}, 3}, "mpi_num_procs_sub is 3, and the input has 2 processes"},
      {{SetOperation::split, {whole_job}, {}, {}, {UINT32_MAX, 3}},
       "mpi_part_sizes add up to 4294967298, and the input has 2 processes"},
      {{SetOperation::unite, {"ductile://set/9"}}, "there is no process set named 'ductile://set/9'"},
      {{SetOperation::sub, {"ductile://job@0"}},
       "there is no process set named 'ductile://job@0': ductile://job has the versions 1 to 1"},
      {{.operation = SetOperation::sub, .inputs = {whole_job}, .room = 15},
       "the outputs' names take 16 bytes, and output_size is 15"},
      {{SetOperation::add, {}, 2}, ""},
      {{SetOperation::add, {}, UINT32_MAX}, ""},
      {{.operation = SetOperation::add, .added = 1, .host = "elsewhere"}, ""}};
  for (const auto& [request, outcome] : cases) {
    EXPECT_EQ(outputs_of(job, request), outcome);
  }
  EXPECT_EQ(job.members_of(whole_job), "0 1");
}

TEST(Resize, AWithdrawnShrinkRestoresTheOrderOfArrival) {
  Script job = elastic_job(3);
  job.event(ResizeAsked{ClientId{1}, 2});
  job.event(ResizeAsked{ClientId{2}, 3});
  job.arrive(3);
  EXPECT_EQ(job.event(ResizeWithdrawn{ClientId{1}}), "not resized: the request was withdrawn");
  EXPECT_EQ(job.members_of(whole_job), "0 1 2 3");
}

TEST(Resize, ALeaverDoesNotComeBackToAWorldThatHasFinalized) {
  Script job = elastic_job(2);
  job.event(ResizeAsked{ClientId{1}, 1});
  EXPECT_EQ(job.ask(0, Finalize{}), "0: Finalized");
  job.event(ResizeWithdrawn{ClientId{1}});
  EXPECT_EQ(job.ask(1, Finalize{}), "1: Finalized");
}

TEST(Resize, AChangeThatTheProgramHasAskedAboutIsNotUndone) {
  Script job(1);
  job.connect_all();
  job.ask(0, QueryChange{"ductile://set/0"});
  job.event(ResizeAsked{ClientId{1}, 2});
  job.arrive(1);
  job.ask(0, QueryChange{"ductile://set/0"});
  EXPECT_EQ(job.event(ResizeWithdrawn{ClientId{1}}),
            "not resized: it has begun to take the change, and has not finished");
  job.ask(1, QueryChange{name_of(ProcessId{1})});
  EXPECT_EQ(std::get<Operated>(job.reply()).operation, SetOperation::grow);
}

TEST(Rounds, ARoundClosesThoughTheNewestVersionAlwaysLacksSomebody) {
  Script job = elastic_job(1);
  job.event(ResizeAsked{ClientId{1}, 2});
  job.arrive(1);
  job.ask(0, JoinRound{whole_job});
  job.event(ResizeAsked{ClientId{2}, 3});
  job.arrive(2);
  EXPECT_EQ(job.ask(1, JoinRound{whole_job}),
            "all: Outdated; 0: Admitted v2 [0 1]; 1: Admitted v2 [0 1]; resized");
}

TEST(Rounds, AWaiterIsLetGoWhenItsWorldWaitsForItToFinalize) {
  Script job(2);
  job.connect_all();
  job.ask(0, Advance{"workers", name_of(ProcessId{0}), 0});
  job.ask(0, JoinRound{"workers"});
  job.ask(0, Advance{"workers", whole_job, 1});
  job.ask(1, JoinRound{"workers"});
  EXPECT_EQ(job.ask(0, Finalize{}), "1: Done");
}

TEST(Rounds, ANewcomerStaysDispensableInACommunicatorOfItsOwnWorld) {
  Script job = elastic_job(1);
  job.ask(0, Operate{SetOperation::add, {}, 1});
  job.arrive(1);
  job.ask(1, JoinRound{"ductile://set/1"});
  job.kill(1);
  EXPECT_TRUE(job.reported("the job goes on without it"));
}

TEST(Rounds, ACrowdThatEndsUnseenMakesOneVersion) {
  Script job(201);
  job.hello(0);
  for (std::uint32_t rank = 2; rank <= 200; rank += 2) {
    job.exit(rank, 0);
  }
  job.ask(0, Describe{whole_job});
  EXPECT_EQ(std::get<Description>(job.reply()).version, 2);
  EXPECT_EQ(std::get<Description>(job.reply()).members.size(), 101);
}

}  // namespace
}  // namespace ductile::control
