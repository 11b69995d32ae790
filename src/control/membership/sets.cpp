#include "control/membership/sets.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/checked.hpp"
#include "base/error.hpp"

namespace ductile::control {
namespace {

void require_chain_name(const std::string& name) {
  if (name.empty() || name.size() > max_chain_name || name.find_first_of("@;") != std::string::npos) {
    fail(ErrorClass::arg, "name is '{}', and must have 1 to {} characters, none of them @ or ;", name,
         max_chain_name);
  }
  if (name.starts_with(reserved_prefix) || name.starts_with("mpi://")) {
    fail(ErrorClass::arg, "name is '{}', and only the library can advance a set of that scheme", name);
  }
}

}  // namespace

Sets::Sets(const ProcessSet& founders) {
  chains_[std::string(job_set_name)].push_back(add(founders));
}

SetId Sets::add(const ProcessSet& members) {
  const SetId set = next_id();
  std::ranges::copy(members.runs(), std::back_inserter(runs_));
  ends_.push_back(narrow<std::uint32_t>(runs_.size()));
  return set;
}

ProcessSet Sets::operator[](SetId set) const {
  const std::uint32_t start = set == SetId{} ? 0 : ends_[number(set) - 1];
  return ProcessSet(std::span(runs_).subspan(start, ends_[number(set)] - start));
}

Description Sets::describe(std::string_view name) {
  if (const auto set = set_named(name); set && *set < next_id()) {
    return describe((*this)[*set], name_of(*set));
  }
  if (const auto process = process_named(name, job_of(runs_.front().first))) {
    return describe(ProcessSet::only(*process), name_of(*process));
  }
  const std::string chain(name.substr(0, name.find('@')));
  const std::uint32_t newest = newest_version(chain);
  if (newest == 0) {
    fail(ErrorClass::arg, "there is no process set named '{}'", name);
  }
  const auto version = chain == name ? newest : parse_whole_number(name.substr(chain.size() + 1));
  if (!version || *version < 1 || *version > newest) {
    fail(ErrorClass::arg, "there is no process set named '{}': {} has the versions 1 to {}", name, chain,
         newest);
  }
  return describe(chain, *version);
}

Description Sets::describe(const std::string& chain, std::uint32_t version) {
  const SetId set = chains_.at(chain).at(version - 1);
  Description description = describe((*this)[set], name_of(set));
  description.chain = chain;
  description.version = version;
  return description;
}

Description Sets::describe(ProcessSet members, std::string alias) const {
  const bool is_dynamic = !members.empty() && members.within((*this)[SetId{}]).empty();
  return {.members = std::move(members), .alias = std::move(alias), .is_dynamic = is_dynamic};
}

std::uint32_t Sets::newest_version(std::string_view chain) {
  if (chain == job_set_name) {
    record_departures();
  }
  const auto found = chains_.find(chain);
  return found != chains_.end() ? static_cast<std::uint32_t>(found->second.size()) : 0;
}

Advanced Sets::advance(const Advance& request) {
  require_chain_name(request.chain);
  const Description members = describe(request.members);
  const std::uint32_t current = newest_version(request.chain);
  if (current != request.expected_version) {
    return {false, current};
  }
  const auto set = set_named(members.alias);
  chains_[request.chain].push_back(set ? *set : add(members.members));
  return {true, current + 1};
}

void Sets::set_job(const ProcessSet& members) {
  record_departures();
  append_to_job(members);
}

void Sets::record_departures() {
  // When many processes go at once, a version for each would take time and memory by the square of their
  // number.
  constexpr std::size_t crowd = 64;
  const auto remove = [this](const ProcessSet& gone) {
    append_to_job((*this)[chains_.find(job_set_name)->second.back()].without(gone));
  };
  const std::vector<ProcessId> departures = std::exchange(departures_, {});
  if (departures.size() < crowd) {
    std::ranges::for_each(departures, remove, ProcessSet::only);
    return;
  }
  ProcessSet together;
  for (const ProcessId process : std::set(departures.begin(), departures.end())) {
    together.append(process);
  }
  remove(together);
}

void Sets::append_to_job(const ProcessSet& members) {
  std::vector<SetId>& versions = chains_.find(job_set_name)->second;
  if (members != (*this)[versions.back()]) {
    const SetId latest{number(next_id()) - 1};
    versions.push_back(members == (*this)[latest] ? latest : add(members));
  }
}

saved::Sets Sets::save() const {
  saved::Sets saved{.chains = chains_, .departures = departures_};
  for (SetId set{}; set < next_id(); set = successor(set)) {
    saved.sets.push_back((*this)[set]);
  }
  return saved;
}

void Sets::load(const saved::Sets& saved) {
  runs_.clear();
  ends_.clear();
  for (const ProcessSet& members : saved.sets) {
    add(members);
  }
  chains_ = saved.chains;
  departures_ = saved.departures;
}

}  // namespace ductile::control
