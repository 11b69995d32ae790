#include "launcher/report/history.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.hpp"
#include "launcher/report/markup.hpp"
#include "launcher/report/page.hpp"

namespace ductile::launcher {
namespace {

using Lines = std::vector<std::string>;

class Events {
 public:
  Events& at(double time, std::string_view name, std::string_view fields = "") {
    text_ += fmt::format(R"({{"event":"{}","time":{},"seconds":{},"job":"heat"{}{}}})", name, time,
                         time - launched_, fields.empty() ? "" : ",", fields) +
             '\n';
    return *this;
  }

  Events& relaunch(double time) {
    launched_ = time;
    return *this;
  }

  const std::string& text() const { return text_; }
  History history() const { return parse_histories(text_).at(0); }

  Lines incidents() const {
    Lines lines;
    for (const Incident& incident : history().incidents) {
      lines.push_back(fmt::format("{} {:g}-{:g}", name_of(incident.kind), incident.begin, incident.end));
    }
    return lines;
  }

 private:
  double launched_ = 100;
  std::string text_;
};

Events started(std::uint32_t size) {
  return Events().at(100, "start", fmt::format(R"("size":{})", size));
}

constexpr std::string_view rank_1_killed = R"("rank":1,"host":"n1","signal":9)";

TEST(History, ARecoveryCostsFromTheFirstFailureToTheLastReturn) {
  Events events = started(3);
  events.at(102, "failure", rank_1_killed).at(103, "recovery", R"("epoch":1,"size":3)");
  events.at(104, "failure", rank_1_killed).at(105, "recovery", R"("epoch":2,"size":3)").at(106, "recovered");
  events.at(109, "end", R"("status":0)");
  EXPECT_EQ(events.incidents(), (Lines{"failure 102-102", "recovery 102-106", "failure 104-104"}));
  EXPECT_EQ(
      events.history().intervals,
      (std::vector<RunInterval>{{1, 1, 100, 102}, {0, 1, 100, 109}, {1, 1, 106, 109}, {2, 1, 100, 109}}));
}

TEST(History, AFailureThatWasSurvivedIsNotChargedToALaterRecovery) {
  Events events = started(3);
  events.at(102, "failure", rank_1_killed).at(900, "failure", R"("rank":2,"host":"n1","signal":9)");
  events.at(900, "recovery", R"("epoch":1,"size":2)").at(901, "recovered").at(909, "end", R"("status":0)");
  EXPECT_EQ(events.incidents(), (Lines{"failure 102-102", "failure 900-900", "recovery 900-901"}));
  EXPECT_EQ(std::ranges::count(events.history().intervals, 1, &RunInterval::first_rank), 1);
}

TEST(History, ARecoveryIsChargedToTheFailuresThatItNames) {
  Events events = started(4);
  events.at(102, "failure", rank_1_killed).at(103, "failure", R"("rank":2,"host":"n1","signal":9)");
  events.at(108, "failure", R"("rank":3,"host":"n1","signal":9)");
  events.at(108, "recovery", R"("epoch":1,"size":3,"failed":"2-3")").at(109, "recovered");
  events.at(110, "end", R"("status":0)");
  EXPECT_EQ(events.incidents(),
            (Lines{"failure 102-102", "failure 103-103", "recovery 103-109", "failure 108-108"}));
  EXPECT_EQ(events.history().intervals,
            (std::vector<RunInterval>{
                {1, 1, 100, 102}, {2, 1, 100, 103}, {3, 1, 100, 108}, {0, 1, 100, 110}, {2, 2, 109, 110}}));
}

TEST(History, ResizesStartAndEndLanes) {
  Events events = started(2);
  events.at(101, "resizing").at(102, "resize", R"("from":2,"to":4,"cause":"cooperative","added":"2-3")");
  events.at(103, "resized").at(105, "resize", R"("from":4,"to":2,"cause":"forced","removed":"2,3")");
  events.at(105, "recovery", R"("epoch":1,"size":2)").at(106, "recovered");
  EXPECT_EQ(events.incidents(), (Lines{"resize 101-103", "resize 105-106"}));
  EXPECT_EQ(events.history().intervals, (std::vector<RunInterval>{{2, 2, 102, 105}, {0, 2, 100, 106}}));
}

TEST(History, ARestartContinuesTheJobAndAStartDoesNot) {
  Events events = started(2);
  events.at(104, "checkpoint", R"("number":1,"bytes":5,"microseconds":1000000)")
      .at(105, "end", R"("status":75)");
  events.relaunch(200).at(201, "restart", R"("number":1,"ranks":"0-1")").at(203, "restored");
  events.at(210, "failure", rank_1_killed)
      .at(211, "restart", R"("number":1,"ranks":"0-1")")
      .at(212, "restored");
  events.at(213, "from_a_later_release").relaunch(300).at(300, "start", R"("size":2)");
  EXPECT_EQ(events.incidents(), (Lines{"checkpoint 103-104", "stop 105-200", "restart 200-203",
                                       "failure 210-210", "restart 210-212"}));
  EXPECT_EQ(parse_histories(events.text()).size(), 2);
}

TEST(History, ALineMayBeCutShortButNotWrong) {
  const std::string cut = started(2).text() + R"({"event":"fai)";
  EXPECT_EQ(parse_histories(cut).size(), 1);
  EXPECT_EQ(parse_histories(cut + '\n' + started(2).text()).size(), 1);
  EXPECT_THROW(parse_histories(cut + "lure\"}"), Error);
  EXPECT_THROW(parse_histories(started(4'000'000'000).text()), Error);
  EXPECT_THROW(parse_histories(started(2).at(101, "restart", R"("number":1,"ranks":"0-4294967295")").text()),
               Error);
}

TEST(History, ThePageDoesNotGrowWithTheRanks) {
  EXPECT_LT(draw_page({started(100'000).at(102, "failure", rank_1_killed).history()}).size(), 10'000);
}

}  // namespace
}  // namespace ductile::launcher
