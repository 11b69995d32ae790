#include "launcher/report/history_builder.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {
namespace {

/// Allows for error in a launcher's starting time, which is worked out from two rounded clock readings.
constexpr double clock_slack = 1;

std::string text_at(const Json& event, const char* field) {
  return event.at(field).get<std::string>();
}

std::uint32_t count_at(const Json& event, const char* field, std::uint32_t most = processes_per_job) {
  const auto count = event.at(field).get<std::int64_t>();
  if (count < 0 || count > most) {
    fail(ErrorClass::other, "'{}' is {}", field, count);
  }
  return static_cast<std::uint32_t>(count);
}

double seconds_at(const Json& event, const char* field, double unit = 1) {
  // As many as 64 bits of nanoseconds hold.
  constexpr double most = 9e9;
  const double seconds = event.at(field).get<double>() * unit;
  if (seconds < 0 || seconds > most) {
    fail(ErrorClass::other, "'{}' is {}", field, event.at(field).dump());
  }
  return seconds;
}

/// From "0-3,7".
RankTimeline::Ranks ranks_at(const Json& event, const char* field) {
  RankTimeline::Ranks ranks;
  for (const std::string& run : split(event.value(field, ""), ",")) {
    const auto dash = run.find('-');
    const std::optional<std::uint32_t> first = to_number(run.substr(0, dash));
    const std::optional<std::uint32_t> last =
        dash == std::string::npos ? first : to_number(run.substr(dash + 1));
    if (!first || !last || *last >= processes_per_job || *first > *last ||
        ranks.size() + *last - *first >= max_ranks) {
      fail(ErrorClass::other, "'{}' has '{}', which are no ranks", field, run);
    }
    for (std::uint32_t rank = *first; rank <= *last; ++rank) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

/// The text for an event that is only listed, and has no duration.
std::optional<std::string> describe_notice(const std::string& name, const Json& event) {
  if (name == "host_lost") {
    return fmt::format("the host {} was lost: {}", text_at(event, "host"), text_at(event, "reason"));
  }
  if (name == "host_added" || name == "host_released") {
    return fmt::format("the host {} was {}", text_at(event, "host"),
                       name == "host_added" ? "added" : "given back");
  }
  if (name == "declined" || name == "checkpoint_failed") {
    return fmt::format("{}: {}", name == "declined" ? "growth was declined" : "a checkpoint failed",
                       text_at(event, "reason"));
  }
  return std::nullopt;
}

}  // namespace

bool HistoryBuilder::is_over_at(const Json& event) const {
  // A job that returns to its start does so under its old launcher.
  return text_at(event, "event") == "start" &&
         (history_.status ||
          seconds_at(event, "time") - seconds_at(event, "seconds") > launched_ + clock_slack);
}

void HistoryBuilder::add_event(const Json& event) {
  static const std::map<std::string, void (HistoryBuilder::*)(const Json&)> handlers{
      {"start", &HistoryBuilder::on_start},           {"end", &HistoryBuilder::on_end},
      {"failure", &HistoryBuilder::on_failure},       {"fault", &HistoryBuilder::on_fault},
      {"recovery", &HistoryBuilder::on_recovery},     {"recovered", &HistoryBuilder::on_recovered},
      {"resizing", &HistoryBuilder::on_resizing},     {"resize", &HistoryBuilder::on_resize},
      {"resized", &HistoryBuilder::on_resized},       {"checkpoint", &HistoryBuilder::on_checkpoint},
      {"restart", &HistoryBuilder::on_restart},       {"restored", &HistoryBuilder::on_restored},
      {"evacuating", &HistoryBuilder::on_evacuating}, {"evacuated", &HistoryBuilder::on_evacuated}};
  // The clocks of two launchers' hosts may differ.
  time_before_ = std::exchange(now_, std::max(now_, seconds_at(event, "time")));
  if (time_before_ == 0) {
    history_.begin = time_before_ = now_;
    launched_ = now_ - seconds_at(event, "seconds");
  }
  const std::string name = text_at(event, "event");
  if (const auto handler = handlers.find(name); handler != handlers.end()) {
    (this->*handler->second)(event);
  } else if (std::optional<std::string> text = describe_notice(name, event)) {
    note(Kind::notice, std::move(*text));
  }
}

History HistoryBuilder::finish() {
  conclude_all(now_);
  history_.end = now_;
  history_.intervals = timeline_.intervals();
  std::ranges::stable_sort(history_.incidents, {}, &Incident::begin);
  return std::move(history_);
}

void HistoryBuilder::on_start(const Json& event) {
  RankTimeline::Ranks ranks(count_at(event, "size", max_ranks));
  std::iota(ranks.begin(), ranks.end(), 0);
  conclude_all(now_);
  timeline_.start(ranks, now_);
}

void HistoryBuilder::on_end(const Json& event) {
  history_.status = event.at("status").get<std::int64_t>();
  conclude_all(now_);
}

void HistoryBuilder::on_failure(const Json& event) {
  const std::uint32_t rank = count_at(event, "rank");
  const int signal = event.at("signal").get<int>();
  const char* name = ::sigabbrev_np(signal);
  note(Kind::failure,
       fmt::format("rank {} on {} was killed by {}", rank, text_at(event, "host"),
                   name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal)));
  history_.incidents.back().rank = rank;
  failure_times_[rank] = now_;
  timeline_.fail(rank, now_);
}

void HistoryBuilder::on_fault(const Json& event) {
  note(Kind::failure, fmt::format("rank {} declared a fault", count_at(event, "rank")));
  history_.incidents.back().rank = count_at(event, "rank");
  failure_times_[count_at(event, "rank")] = now_;
}

void HistoryBuilder::on_recovery(const Json& event) {
  const std::optional<double> failed_at = take_causes(event);
  if (forced_change_ && !failed_at) {
    history_.incidents.pop_back();
    begin(Kind::resize, now_, *forced_change_);
  } else {
    begin(
        Kind::recovery, failed_at.value_or(now_),
        fmt::format("{} ranks rolled back, to epoch {}", count_at(event, "size"), event.at("epoch").dump()));
  }
  forced_change_.reset();
}

void HistoryBuilder::on_recovered(const Json& /*event*/) {
  timeline_.start_replacements(now_);
  conclude(Kind::recovery);
  conclude(Kind::resize);
}

void HistoryBuilder::on_resizing(const Json& /*event*/) {
  resize_asked_at_ = now_;
}

void HistoryBuilder::on_resize(const Json& event) {
  timeline_.remove(ranks_at(event, "removed"), now_);
  timeline_.start(ranks_at(event, "added"), now_);
  const std::string cause = text_at(event, "cause");
  const std::string text =
      fmt::format("from {} to {} ranks ({})", count_at(event, "from"), count_at(event, "to"), cause);
  conclude(Kind::resize);
  if (cause == "cooperative" || cause == "program") {
    begin(Kind::resize, std::exchange(resize_asked_at_, std::nullopt).value_or(now_), text);
  } else {
    note(Kind::resize, text);
    forced_change_ = cause == "forced" ? std::optional(text) : std::nullopt;
  }
}

void HistoryBuilder::on_resized(const Json& /*event*/) {
  conclude(Kind::resize);
}

void HistoryBuilder::on_checkpoint(const Json& event) {
  failure_times_.clear();
  begin(Kind::checkpoint, now_ - seconds_at(event, "microseconds", 1e-6),
        fmt::format("number {}, {}", event.at("number").dump(),
                    as_size(event.at("bytes").get<std::uint64_t>())));
  conclude(Kind::checkpoint);
}

void HistoryBuilder::on_restart(const Json& event) {
  const double launched = now_ - seconds_at(event, "seconds");
  double since = take_causes(event).value_or(now_);
  if (history_.status || launched > launched_ + clock_slack) {
    since = std::max(launched, time_before_);
    conclude_all(time_before_);
    const std::string cause = history_.status
                                  ? fmt::format("the job had ended with status {}", *history_.status)
                                  : "the launcher was lost, at a time that the file does not tell";
    history_.incidents.push_back({Kind::stop, time_before_, since, cause});
    history_.status.reset();
    launched_ = launched;
  }
  if (event.contains("number")) {
    conclude_all(since);
    timeline_.start(ranks_at(event, "ranks"), now_);
    begin(Kind::restart, since, fmt::format("from checkpoint {}", event.at("number").dump()));
  } else {
    begin(Kind::restart, since, "from the start, for want of a checkpoint");
    conclude(Kind::restart);
  }
}

void HistoryBuilder::on_restored(const Json& /*event*/) {
  conclude(Kind::restart);
}

void HistoryBuilder::on_evacuating(const Json& event) {
  leave_unfinished(Kind::evacuation, now_);
  begin(Kind::evacuation, now_, fmt::format("off the host {}", text_at(event, "host")));
}

void HistoryBuilder::on_evacuated(const Json& /*event*/) {
  conclude(Kind::evacuation);
}

std::optional<double> HistoryBuilder::take_causes(const Json& event) {
  std::optional<double> first;
  for (const std::uint32_t rank : event.contains("failed") ? ranks_at(event, "failed") : guess_causes()) {
    if (const auto failure = failure_times_.find(rank); failure != failure_times_.end()) {
      first = std::min(first.value_or(now_), failure->second);
      timeline_.expect_replacement(rank);
    }
  }
  failure_times_.clear();
  return first;
}

RankTimeline::Ranks HistoryBuilder::guess_causes() const {
  // A failure that leads to a recovery or restart does so at once, so the job has gone on without an older
  // one.
  constexpr double longest_burst = 2;
  double latest = 0;
  for (const auto& [rank, time] : failure_times_) {
    latest = std::max(latest, time);
  }
  RankTimeline::Ranks ranks;
  for (const auto& [rank, time] : failure_times_) {
    if (latest - time <= longest_burst) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

void HistoryBuilder::note(Kind kind, std::string text) {
  history_.incidents.push_back({kind, now_, now_, std::move(text)});
  forced_change_.reset();
}

void HistoryBuilder::begin(Kind kind, double time, std::string text) {
  under_way_.try_emplace(kind, Incident{kind, std::max(time, history_.begin)}).first->second.text =
      std::move(text);
}

void HistoryBuilder::conclude(Kind kind) {
  if (auto entry = under_way_.extract(kind)) {
    entry.mapped().end = now_;
    history_.incidents.push_back(std::move(entry.mapped()));
  }
}

void HistoryBuilder::leave_unfinished(Kind kind, double time) {
  if (auto entry = under_way_.extract(kind)) {
    Incident& incident = entry.mapped();
    // No event tells when an evacuation has failed.
    incident.end = kind == Kind::evacuation ? incident.begin : std::max(time, incident.begin);
    incident.text += "; not finished";
    history_.incidents.push_back(std::move(incident));
  }
}

void HistoryBuilder::conclude_all(double time) {
  while (!under_way_.empty()) {
    leave_unfinished(under_way_.begin()->first, time);
  }
  timeline_.remove_all(time);
}

}  // namespace ductile::launcher
