#include "launcher/cluster/job_network.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/variables.hpp"

namespace ductile::launcher {

void JobNetwork::begin() {
  if (!std::exchange(has_begun_, true)) {
    for (const auto& [host, networks] : hosts_) {
      handlers_.order(host, wishes_);
    }
  }
}

void JobNetwork::note_ranks_on(HostId host) {
  if (hosts_.try_emplace(host).second) {
    ++unanswered_;
    if (has_begun_) {
      handlers_.order(host, wishes_);
    } else if (host != home_host) {
      begin();
    }
  }
}

void JobNetwork::hear(HostId host, HostNetworks networks) {
  const auto entry = hosts_.find(host);
  if (entry == hosts_.end() || entry->second) {
    return;
  }
  --unanswered_;
  const HostNetworks& own = entry->second.emplace(std::move(networks));
  if (!has_chosen_) {
    return choose_if_due();
  }
  assign(host, own);
  if (!choice_ || !find_on(own, *choice_)) {
    report_.has_fallen_back |= choice_.has_value();
    report_use_of_tcp();
  }
}

void JobNetwork::forget(HostId host) {
  if (const auto entry = hosts_.extract(host); entry && !entry.mapped()) {
    --unanswered_;
    choose_if_due();
  }
}

void JobNetwork::clear() {
  const bool has_warned = has_warned_;
  *this = JobNetwork(wishes_, handlers_);
  has_warned_ = has_warned;
}

std::vector<SurveyedHost> JobNetwork::list_surveyed() const {
  std::vector<SurveyedHost> surveyed;
  for (const auto& [host, networks] : hosts_) {
    if (networks) {
      surveyed.push_back({handlers_.name_of(host), *networks});
    }
  }
  return surveyed;
}

void JobNetwork::choose_if_due() {
  if (has_chosen_ || unanswered_ > 0 || hosts_.empty()) {
    return;
  }
  const std::vector<SurveyedHost> surveyed = list_surveyed();
  has_chosen_ = true;
  choice_ = choose_network(surveyed, wishes_);
  const FastNetwork& used = choice_ ? *choice_ : surveyed.front().networks.plain;
  report_ = {used.provider, used.devices.front().name, used.kind};
  if (used.kind == FastNetwork::Kind::sockets) {
    report_use_of_tcp();
  }
  for (auto host = surveyed.begin(); const auto& entry : hosts_) {
    assign(entry.first, (host++)->networks);
  }
}

void JobNetwork::assign(HostId host, const HostNetworks& networks) {
  const auto own = choice_ ? find_on(networks, *choice_) : std::nullopt;
  // The job is about to end, and its ranks had better not start on the wrong network.
  if (own || !wishes_.needs_libfabric() || hosts_.size() == 1) {
    handlers_.order(host, control::HostNetwork{own, wishes_.needs_libfabric()});
  }
}

void JobNetwork::report_use_of_tcp() {
  if (hosts_.size() < 2 || wishes_.is_for_sockets() || (has_warned_ && !wishes_.needs_libfabric())) {
    return;
  }
  if (wishes_.needs_libfabric()) {
    const Variable& cause = wishes_.provider.empty() ? variables::endpoint_kind : variables::provider;
    return handlers_.fail(
        fmt::format("{0} is '{1}', but {2}; unset {0} for the fastest network that all hosts have",
                    cause.name, wishes_.provider.empty() ? wishes_.endpoint_kind : wishes_.provider,
                    explain_lack_of_fabric(list_surveyed(), wishes_)));
  }
  const auto capable = std::ranges::find_if(
      hosts_, [](const auto& entry) { return entry.second && !entry.second->rdma_device.empty(); });
  if (capable != hosts_.end()) {
    warn_once(fmt::format("{} TCP, although {} has the RDMA device {}: {}",
                          report_.has_fallen_back ? "a new host uses" : "the hosts use",
                          handlers_.name_of(capable->first),
                          capable->second.value_or(HostNetworks()).rdma_device,
                          explain_lack_of_fabric(list_surveyed(), wishes_)));
  }
}

void JobNetwork::note_fallback(HostId host, const std::string& reason) {
  report_.has_fallen_back = true;
  warn_once(fmt::format("ranks on {} give up {} on {} for TCP on the agents' network: {}",
                        handlers_.name_of(host), report_.provider, report_.device, reason));
}

void JobNetwork::warn_once(const std::string& text) {
  if (!std::exchange(has_warned_, true)) {
    handlers_.warn(text);
  }
}

}  // namespace ductile::launcher
