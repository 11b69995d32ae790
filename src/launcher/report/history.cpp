#include "launcher/report/history.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/error_of.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/json.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/options.hpp"
#include "launcher/report/profile_event.hpp"
#include "launcher/report/rank_timeline.hpp"
#include "os/signal_name.hpp"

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

/// Builds the History of one job from its events. It ignores unknown events, which later releases may write.
class HistoryBuilder {
 public:
  explicit HistoryBuilder(std::string job) : history_{std::move(job)} {}

  /// Whether the event starts another job of the same name.
  bool is_over_at(const Json& event) const {
    // A job that returns to its start does so under its old launcher.
    return text_at(event, "event") == "start" &&
           (history_.status ||
            seconds_at(event, "time") - seconds_at(event, "seconds") > launched_ + clock_slack);
  }

  void add_event(const Json& event) {
    // The clocks of two launchers' hosts may differ.
    time_before_ = std::exchange(now_, std::max(now_, seconds_at(event, "time")));
    if (time_before_ == 0) {
      history_.begin = time_before_ = now_;
      launched_ = now_ - seconds_at(event, "seconds");
    }
    const std::string name = text_at(event, "event");
    if (name == "start") {
      on_start(event);
    } else if (name == "end") {
      history_.status = event.at("status").get<std::int64_t>();
      conclude_all(now_);
    } else if (name == "failure") {
      on_failure(event);
    } else if (name == "fault") {
      const std::uint32_t rank = count_at(event, "rank");
      note_failure(rank, fmt::format("rank {} declared a fault", rank));
    } else if (name == "recovery") {
      on_recovery(event);
    } else if (name == "recovered") {
      timeline_.start_replacements(now_);
      conclude(Kind::recovery);
      conclude(Kind::resize);
    } else if (name == "resizing") {
      resize_asked_at_ = now_;
    } else if (name == "resize") {
      on_resize(event);
    } else if (name == "resized") {
      conclude(Kind::resize);
    } else if (name == "checkpoint") {
      on_checkpoint(event);
    } else if (name == "restart") {
      on_restart(event);
    } else if (name == "profile") {
      history_.profile[count_at(event, "rank")] = read_profile(event);
    } else if (name == "restored") {
      conclude(Kind::restart);
    } else if (name == "evacuating") {
      leave_unfinished(Kind::evacuation, now_);
      begin(Kind::evacuation, now_, fmt::format("off the host {}", text_at(event, "host")));
    } else if (name == "evacuated") {
      conclude(Kind::evacuation);
    } else if (std::optional<std::string> text = describe_notice(name, event)) {
      note(Kind::notice, std::move(*text));
    }
  }

  History finish() {
    conclude_all(now_);
    history_.end = now_;
    history_.intervals = timeline_.intervals();
    std::ranges::stable_sort(history_.incidents, {}, &Incident::begin);
    return std::move(history_);
  }

 private:
  using Kind = Incident::Kind;

  void on_start(const Json& event) {
    RankTimeline::Ranks ranks(count_at(event, "size", max_ranks));
    std::iota(ranks.begin(), ranks.end(), 0);
    conclude_all(now_);
    timeline_.start(ranks, now_);
  }

  void on_failure(const Json& event) {
    const std::uint32_t rank = count_at(event, "rank");
    const int signal = event.at("signal").get<int>();
    const char* name = os::abbreviation_of(signal);
    note_failure(
        rank, fmt::format("rank {} on {} was killed by {}", rank, text_at(event, "host"),
                          name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal)));
    timeline_.fail(rank, now_);
  }

  void on_recovery(const Json& event) {
    const std::optional<double> failed_at = take_causes(event);
    if (forced_change_ && !failed_at) {
      history_.incidents.pop_back();
      begin(Kind::resize, now_, *forced_change_);
    } else {
      begin(Kind::recovery, failed_at.value_or(now_),
            fmt::format("{} ranks rolled back, to epoch {}", count_at(event, "size"),
                        event.at("epoch").dump()));
    }
    forced_change_.reset();
  }

  void on_resize(const Json& event) {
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

  void on_checkpoint(const Json& event) {
    failure_times_.clear();
    const double duration = seconds_at(event, "microseconds", 1e-6);
    // The job goes on while a checkpoint is stored.
    const double pause =
        event.contains("pause_microseconds") ? seconds_at(event, "pause_microseconds", 1e-6) : duration;
    history_.incidents.push_back({Kind::checkpoint, std::max(now_ - duration, history_.begin),
                                  std::max(now_ - (duration - pause), history_.begin),
                                  fmt::format("number {}, {}", event.at("number").dump(),
                                              as_size(event.at("bytes").get<std::uint64_t>()))});
  }

  void on_restart(const Json& event) {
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

  /// For a recovery or restart: returns the time of the first failure that has caused it, if any has.
  std::optional<double> take_causes(const Json& event) {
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

  /// For the files of the first release, whose events do not name the ranks that have failed.
  RankTimeline::Ranks guess_causes() const {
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

  void note(Kind kind, std::string text) {
    history_.incidents.push_back({kind, now_, now_, std::move(text)});
    forced_change_.reset();
  }

  void note_failure(std::uint32_t rank, std::string text) {
    note(Kind::failure, std::move(text));
    history_.incidents.back().rank = rank;
    failure_times_[rank] = now_;
  }

  /// Begins an incident. If one of that kind is under way already, it only gets the new text.
  void begin(Kind kind, double time, std::string text) {
    under_way_.try_emplace(kind, Incident{kind, std::max(time, history_.begin)}).first->second.text =
        std::move(text);
  }

  void conclude(Kind kind) {
    if (auto entry = under_way_.extract(kind)) {
      entry.mapped().end = now_;
      history_.incidents.push_back(std::move(entry.mapped()));
    }
  }

  void leave_unfinished(Kind kind, double time) {
    if (auto entry = under_way_.extract(kind)) {
      Incident& incident = entry.mapped();
      // No event tells when an evacuation has failed.
      incident.end = kind == Kind::evacuation ? incident.begin : std::max(time, incident.begin);
      incident.text += "; not finished";
      history_.incidents.push_back(std::move(incident));
    }
  }

  void conclude_all(double time) {
    while (!under_way_.empty()) {
      leave_unfinished(under_way_.begin()->first, time);
    }
    timeline_.remove_all(time);
  }

  History history_;
  RankTimeline timeline_;
  double now_ = 0;
  double time_before_ = 0;
  /// When the present launcher began.
  double launched_ = 0;
  /// When each rank has failed since the latest recovery, restart or checkpoint.
  std::map<std::uint32_t, double> failure_times_;
  /// A resize that a rollback is about to make.
  std::optional<std::string> forced_change_;
  std::optional<double> resize_asked_at_;
  std::map<Kind, Incident> under_way_;
};

bool is_cut_short(std::string_view line) {
  constexpr std::string_view opening = R"({"event":)";
  return !line.empty() && (line.starts_with(opening) || opening.starts_with(line)) && !Json::accept(line);
}

/// The JSON library starts its messages with a code in brackets.
std::string_view without_code(std::string_view message) {
  return message.starts_with('[') ? message.substr(message.find(' ') + 1) : message;
}

}  // namespace

std::vector<History> parse_histories(std::string_view text) {
  // Jobs may share a file, and a job may be run again under its old name.
  std::vector<HistoryBuilder> builders;
  std::map<std::string, std::size_t> current;
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (is_cut_short(line) || split(line, " \t\r").empty()) {
      continue;
    }
    try {
      const Json event = Json::parse(line);
      const std::string job = text_at(event, "job");
      if (!current.contains(job) || builders[current[job]].is_over_at(event)) {
        current[job] = builders.size();
        builders.emplace_back(job);
      }
      builders[current[job]].add_event(event);
    } catch (const std::exception& error) {
      fail(ErrorClass::other, "line {} is not an event of mpiexec --events: {}", line_number,
           without_code(error.what()));
    }
  }
  std::vector<History> histories;
  std::ranges::transform(builders, std::back_inserter(histories), &HistoryBuilder::finish);
  return histories;
}

std::vector<History> read_histories(const std::string& path) {
  const std::string text = read_needed_file(path, 1024 * mebibyte);
  std::vector<History> histories;
  if (const auto error = error_of([&] { histories = parse_histories(text); })) {
    fail(ErrorClass::other, "'{}': {}", path, error->what());
  }
  if (histories.empty()) {
    fail(ErrorClass::other, "'{}' has no events; mpiexec --events writes them", path);
  }
  return histories;
}

}  // namespace ductile::launcher
