#include "launcher/status/status_json.hpp"

#include "launcher/common/format.hpp"
#include "launcher/common/json.hpp"
#include "launcher/status/stragglers.hpp"
#include "launcher/status/wait_graph.hpp"

namespace ductile::launcher {
namespace {

double to_the_millisecond(os::Nanoseconds time) {
  const std::int64_t milliseconds = time / os::millisecond;
  return static_cast<double>(milliseconds) / 1000;
}

Json to_json(const JobSummary& job) {
  return {{"name", job.name},       {"size", job.size}, {"epoch", number(job.epoch)},
          {"program", job.program}, {"pid", job.pid},   {"seconds", to_the_millisecond(job.nanoseconds)}};
}

Json to_json(const control::Waiting& waiting) {
  return {{"call", waiting.call},
          {"peer", waiting.peer ? Json(number(*waiting.peer)) : Json()},
          {"tag", waiting.tag ? Json(*waiting.tag) : Json()},
          {"seconds", to_the_millisecond(waiting.nanoseconds)}};
}

Json to_json(const CheckpointSummary& saved) {
  return {
      {"number", saved.number}, {"path", saved.path}, {"date", as_date(saved.date)}, {"bytes", saved.bytes}};
}

Json to_json(const NetworkReport& network) {
  constexpr std::array kinds{"sockets", "connected", "connectionless"};
  return {{"provider", network.provider},
          {"device", network.device},
          {"kind", kinds.at(number(network.kind))},
          {"fallen_back", network.has_fallen_back}};
}

}  // namespace

std::string jobs_as_json(const std::vector<JobSummary>& jobs, const std::vector<AllocatedJob>& allocated) {
  Json list = Json::array();
  for (const JobSummary& job : jobs) {
    list.push_back(to_json(job));
  }
  for (const AllocatedJob& job : allocated) {
    list.push_back(to_json(job.summary));
    list.back().update({{"slurm_job", job.shown_id}, {"host", job.node}});
  }
  return as_line(list);
}

std::string status_as_json(const JobStatus& status) {
  Json ranks = Json::array();
  for (const RankReport& rank : status.ranks) {
    const std::uint8_t share =
        status.shares.percents.empty() ? ShareReport::unknown : status.shares.percents[ranks.size()];
    ranks.push_back({{"rank", ranks.size()},
                     {"host", rank.host},
                     {"pid", rank.pid ? Json(*rank.pid) : Json()},
                     {"state", rank.state},
                     {"percent_in_mpi", share != ShareReport::unknown ? Json(share) : Json()},
                     {"waiting", rank.waiting ? to_json(*rank.waiting) : Json()}});
  }
  Json job = to_json(status.summary);
  const CheckpointReport& checkpoints = status.checkpoints;
  job["last_checkpoint"] = checkpoints.latest ? to_json(*checkpoints.latest) : Json();
  job["checkpoint_phase"] = checkpoints.phase.empty() ? Json() : Json(checkpoints.phase);
  job["network"] = status.network.provider.empty() ? Json() : to_json(status.network);
  job["cycles"] = analyze_waits(status.ranks).cycles;
  job["stragglers"] = find_stragglers(status.shares).ranks;
  job["ranks"] = std::move(ranks);
  return as_line(job);
}

}  // namespace ductile::launcher
