#include "launcher/status/status_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "base/number_ranges.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/table.hpp"
#include "launcher/requests/messages.hpp"
#include "launcher/status/stragglers.hpp"
#include "launcher/status/wait_graph.hpp"

namespace ductile::launcher {
namespace {

/// Ranks that have the same state, and wait in the same call with the same tag.
struct RankGroup {
  /// In rising order.
  std::vector<std::uint32_t> ranks;
  /// Set if each waits for the rank at this distance from its own. Else all wait for the same peer, or for
  /// none.
  std::optional<std::int64_t> peer_distance;
};

/// The groups come in the order of their first ranks.
std::vector<RankGroup> group_ranks(const std::vector<RankReport>& ranks, Grouping grouping) {
  // The state, the call, the tag, and the peer or the distance to it.
  using GroupKey = std::tuple<std::string, std::string, std::optional<Tag>, std::optional<std::int64_t>>;
  std::vector<RankGroup> groups;
  std::map<GroupKey, RankGroup> by_peer;
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    const control::Waiting waiting = ranks[rank].waiting.value_or(control::Waiting{});
    const auto peer = waiting.peer ? std::optional<std::int64_t>(number(*waiting.peer)) : std::nullopt;
    RankGroup& group = grouping == Grouping::none
                           ? groups.emplace_back()
                           : by_peer[{ranks[rank].state, waiting.call, waiting.tag, peer}];
    group.ranks.push_back(rank);
  }
  std::map<GroupKey, RankGroup> by_distance;
  for (auto& [key, group] : by_peer) {
    const auto& [state, call, tag, peer] = key;
    if (peer && group.ranks.size() == 1) {
      by_distance[{state, call, tag, *peer - group.ranks.front()}].ranks.push_back(group.ranks.front());
    } else {
      groups.push_back(std::move(group));
    }
  }
  for (auto& [key, group] : by_distance) {
    std::ranges::sort(group.ranks);
    group.peer_distance = group.ranks.size() > 1 ? std::get<3>(key) : std::nullopt;
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, {}, [](const RankGroup& group) { return group.ranks.front(); });
  return groups;
}

/// The limit on ranges of ranks in a cell, on ranks in a cycle, and on lines of causes.
constexpr std::size_t most_shown = 8;

std::string as_clock(os::Nanoseconds time) {
  const std::int64_t seconds = time / os::second;
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string describe_wait(const RankGroup& group, const std::vector<RankReport>& ranks) {
  const control::Waiting& waiting = *ranks[group.ranks.front()].waiting;
  std::string text = waiting.call;
  if (group.peer_distance) {
    text += fmt::format(", peer rank{:+}", *group.peer_distance);
  } else if (waiting.peer) {
    text += fmt::format(", peer {}", number(*waiting.peer));
  }
  if (waiting.tag) {
    text += fmt::format(", tag {}", *waiting.tag);
  }
  const auto seconds_of = [&](std::uint32_t rank) { return in_seconds(ranks[rank].waiting->nanoseconds); };
  const auto [briefest, longest] = std::ranges::minmax(group.ranks, {}, seconds_of);
  const std::string least = as_duration(seconds_of(briefest));
  const std::string most = as_duration(seconds_of(longest));
  return fmt::format("{}, for {}", text, least == most ? most : least + " to " + most);
}

Row describe_group(const RankGroup& group, const std::vector<RankReport>& ranks) {
  const RankReport& first = ranks[group.ranks.front()];
  std::set<std::string_view> hosts;
  for (const std::uint32_t rank : group.ranks) {
    hosts.insert(ranks[rank].host);
  }
  return {as_ranges(group.ranks, most_shown),
          hosts.size() == 1 ? first.host : fmt::format("{} hosts", hosts.size()),
          group.ranks.size() == 1 && first.pid ? std::to_string(*first.pid) : "-", first.state,
          first.waiting ? describe_wait(group, ranks) : "-"};
}

std::string describe_share(const RankGroup& group, const ShareReport& shares) {
  const auto share_of = [&](std::uint32_t rank) { return shares.percents[rank]; };
  const auto [least, most] = std::ranges::minmax(group.ranks, {}, share_of);
  return share_of(most) == ShareReport::unknown ? "-"
         : share_of(least) == share_of(most)    ? fmt::format("{}%", share_of(most))
                                                : fmt::format("{}-{}%", share_of(least), share_of(most));
}

/// Says nothing in a job's first second, when the shares of time in MPI mean little.
std::string describe_stragglers(const JobStatus& status) {
  const auto [ranks, own_percent, usual_percent] = find_stragglers(status.shares);
  const WaitAnalysis analysis = analyze_waits(status.ranks);
  const auto is_named_already = [&](std::uint32_t rank) { return analysis.waiters.contains(rank); };
  if (std::ranges::all_of(ranks, is_named_already) || !analysis.cycles.empty() ||
      status.summary.nanoseconds < os::second) {
    return "";
  }
  return fmt::format("the others wait for {} {}: {} {}% of the time in MPI, where the median is {}%\n",
                     ranks.size() == 1 ? "rank" : "ranks", as_ranges(ranks, most_shown),
                     ranks.size() == 1 ? "it has spent" : "those have spent at most", own_percent,
                     usual_percent);
}

std::string describe_cycle(const std::vector<std::uint32_t>& cycle) {
  const std::span shown(cycle.data(), std::min(cycle.size(), most_shown));
  return fmt::format(
      "cycle: {} -> {}{}; each waits for the next, so this may be a deadlock\n", fmt::join(shown, " -> "),
      shown.size() < cycle.size() ? fmt::format("({} more) -> ", cycle.size() - shown.size()) : "",
      cycle.front());
}

std::string describe_cause(const RankReport& rank) {
  if (rank.state != "running") {
    return "whose state is " + rank.state;
  }
  return rank.waiting ? "which is in " + rank.waiting->call : "which is not waiting in MPI";
}

std::string describe_wait_causes(const std::vector<RankReport>& ranks) {
  const WaitAnalysis analysis = analyze_waits(ranks);
  std::vector<std::string> lines;
  std::ranges::transform(analysis.cycles, std::back_inserter(lines), describe_cycle);
  for (const auto& [cause, waiters] : analysis.waiters) {
    lines.push_back(fmt::format("{} {} {} held up by rank {}, {}\n", waiters.size() == 1 ? "rank" : "ranks",
                                as_ranges(waiters, most_shown), waiters.size() == 1 ? "is" : "are", cause,
                                describe_cause(ranks[cause])));
  }
  if (lines.size() > most_shown) {
    lines[most_shown - 1] = fmt::format("and {} more such causes\n", lines.size() - most_shown + 1);
    lines.resize(most_shown);
  }
  return fmt::to_string(fmt::join(lines, ""));
}

std::string describe_checkpoints(const CheckpointReport& report) {
  const std::string latest = report.latest ? fmt::format(", checkpoint {} at {}", report.latest->number,
                                                         as_date(report.latest->date))
                                           : "";
  return report.phase.empty() ? latest : fmt::format("{}, checkpoint phase: {}", latest, report.phase);
}

std::string describe_network(const NetworkReport& network) {
  return network.provider.empty()
             ? ""
             : fmt::format(", network {} on {}{}{}", network.provider, network.device,
                           network.provider == "tcp" && network.kind != FastNetwork::Kind::sockets
                               ? " through libfabric"
                               : "",
                           network.has_fallen_back ? " (some ranks have fallen back to TCP)" : "");
}

}  // namespace

std::string jobs_as_table(const std::vector<JobSummary>& jobs, const std::vector<AllocatedJob>& allocated) {
  std::vector<Row> rows;
  const auto add = [&](Row row, const std::string& place) {
    row.insert(row.end() - 1, allocated.empty() ? 0 : 1, place);
    rows.push_back(std::move(row));
  };
  const auto row_of = [](const JobSummary& job) {
    return Row{job.name,
               std::to_string(job.size),
               std::to_string(number(job.epoch)),
               std::to_string(job.pid),
               as_clock(job.nanoseconds),
               job.program};
  };
  add({"JOB", "RANKS", "EPOCH", "PID", "TIME", "PROGRAM"}, "SLURM");
  for (const JobSummary& job : jobs) {
    add(row_of(job), "-");
  }
  for (const AllocatedJob& job : allocated) {
    add(row_of(job.summary), fmt::format("{} on {}", job.shown_id, job.node));
  }
  return as_table(rows);
}

std::string jobs_as_names(const std::vector<JobSummary>& jobs) {
  std::string text;
  for (const JobSummary& job : jobs) {
    text += job.name + '\n';
  }
  return text;
}

std::string status_as_table(const JobStatus& status, Grouping grouping) {
  std::vector<Row> rows{{"RANK", "HOST", "PID", "STATE", "WAITING IN"}};
  const bool has_shares = !status.shares.percents.empty();
  rows[0].insert(rows[0].end() - 1, has_shares ? 1 : 0, "IN MPI");
  for (const RankGroup& group : group_ranks(status.ranks, grouping)) {
    Row& row = rows.emplace_back(describe_group(group, status.ranks));
    if (has_shares) {
      row.insert(row.end() - 1, describe_share(group, status.shares));
    }
  }
  const JobSummary& job = status.summary;
  return fmt::format("job {}: size {}, epoch {}, running for {}{}{}\n{}{}", job.name, job.size,
                     number(job.epoch), as_clock(job.nanoseconds), describe_checkpoints(status.checkpoints),
                     describe_network(status.network),
                     describe_wait_causes(status.ranks) + describe_stragglers(status), as_table(rows));
}

std::string stacks_as_text(const std::vector<StackReport>& stacks) {
  std::string text;
  for (const auto& [ranks, frames, threads] : stacks) {
    text += fmt::format("{} {};{} {}\n", ranks.find_first_of("-,") == std::string::npos ? "rank" : "ranks",
                        ranks, frames, threads);
  }
  return text;
}

}  // namespace ductile::launcher
