#include "launcher/requests/rank_survey.hpp"

#include <algorithm>
#include <cmath>

#include "base/number_ranges.hpp"

namespace ductile::launcher {
namespace {

using control::Phase;

/// How long a status waits for the hosts. A host that has gone silent never answers.
constexpr os::Nanoseconds answer_time = 1500 * os::millisecond;

const char* state_of(Phase phase, const RankStatus* status, bool has_host_answered) {
  if (status == nullptr) {
    return phase == Phase::failed ? "failed" : has_host_answered ? "exited" : "unknown";
  }
  if (status->is_stopped) {
    return "stopped";
  }
  if (phase == Phase::finalized || phase == Phase::detached) {
    return "finalized";
  }
  return "running";
}

}  // namespace

void RankSurvey::ask(bool with_stacks, std::function<void()> when_done) {
  // Whoever comes while the ranks are being asked shares their answers, if those will do.
  requests_.push_back({with_stacks, std::move(when_done)});
  if (!deadline_.running()) {
    begin(with_stacks);
  }
}

void RankSurvey::begin(bool with_stacks) {
  has_stacks_ = with_stacks;
  arriving_.clear();
  unanswered_ = agents_.hosts();
  deadline_.start(answer_time);
  agents_.order_all(AskStatuses{with_stacks && allows_stacks_});
  agents_.flush();
}

void RankSurvey::hear(HostId host, RankStatuses statuses) {
  arriving_.merge(statuses.ranks);
  if (unanswered_.erase(host) > 0 && unanswered_.empty() && deadline_.running()) {
    deadline_.start(0);
  }
}

void RankSurvey::conclude() {
  statuses_ = std::exchange(arriving_, {});
  for (Request& request : std::exchange(requests_, {})) {
    request.with_stacks && !has_stacks_ ? requests_.push_back(std::move(request)) : request.when_done();
  }
  if (!requests_.empty()) {
    begin(true);
  }
}

ProcessSet RankSurvey::listed() const {
  ProcessSet ranks;
  for (const auto& [process, member] : controller_.members().all()) {
    if (member.standing != control::Standing::released) {
      ranks.append(process);
    }
  }
  return ranks;
}

const RankStatus* RankSurvey::status_of(ProcessId process) const {
  const auto found = statuses_.find(process);
  return found != statuses_.end() ? &found->second : nullptr;
}

std::vector<RankReport> RankSurvey::report_ranks() const {
  const ProcessSet ranks = listed();
  std::vector<RankReport> reports;
  for (const ProcessId process : ranks) {
    const control::Member& member = controller_.members()[process];
    const RankStatus* status = status_of(process);
    std::optional<control::Waiting> waiting = status != nullptr ? status->waiting : std::nullopt;
    if (waiting && waiting->peer) {
      const auto rank = ranks.index_of(*waiting->peer);
      waiting->peer = rank ? std::optional(ProcessId{*rank}) : std::nullopt;
    }
    reports.push_back({.host = controller_.plan().hosts[number(member.host)].name,
                       .pid = status != nullptr ? std::optional(status->pid) : std::nullopt,
                       .state = state_of(member.phase, status, !unanswered_.contains(member.host)),
                       .waiting = waiting});
  }
  return reports;
}

ShareReport RankSurvey::report_shares() const {
  ShareReport report;
  std::vector<control::Activity> times;
  os::Nanoseconds longest = 0;
  for (const ProcessId process : listed()) {
    const RankStatus* status = status_of(process);
    times.push_back(status != nullptr ? status->activity.value_or(control::Activity{}) : control::Activity{});
    longest = std::max(longest, times.back().nanoseconds);
  }
  // A process that has just joined or replaced another is still setting up, and would pass for a straggler.
  const os::Nanoseconds least = std::min(longest / 4, 10 * os::second);
  for (const control::Activity& time : times) {
    const double percent = 100 * static_cast<double>(time.nanoseconds_in_mpi) /
                           static_cast<double>(std::max<std::int64_t>(time.nanoseconds, 1));
    report.percents.push_back(time.nanoseconds > least
                                  ? static_cast<std::uint8_t>(std::lround(std::clamp(percent, 0.0, 100.0)))
                                  : ShareReport::unknown);
  }
  // More would not fit in a packet.
  if (report.percents.size() + 64 > os::max_packet) {
    report.percents.clear();
  }
  return report;
}

std::vector<StackReport> RankSurvey::report_stacks() const {
  constexpr std::size_t most_ranges = 16;
  std::map<std::string, std::vector<std::uint32_t>> threads;
  for (std::uint32_t rank = 0; const ProcessId process : listed()) {
    for (const std::string& stack :
         status_of(process) != nullptr ? status_of(process)->stacks : std::vector<std::string>()) {
      threads[stack].push_back(rank);
    }
    ++rank;
  }
  std::vector<StackReport> reports;
  for (auto& [stack, ranks] : threads) {
    const auto count = static_cast<std::uint32_t>(ranks.size());
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    reports.push_back({as_ranges(ranks, most_ranges), stack, count});
  }
  std::ranges::stable_sort(reports, std::greater(), &StackReport::threads);
  return reports;
}

}  // namespace ductile::launcher
