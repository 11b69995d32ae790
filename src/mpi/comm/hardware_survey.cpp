#include "mpi/comm/hardware_survey.hpp"

#include <thread>

#include "collective/algorithms/algorithms.hpp"
#include "os/resources.hpp"

namespace ductile::mpi {
namespace {

using collective::HardwareTree;

struct Report {
  HardwareTree::Place place;
  std::uint64_t processors;
};

/// A place has a hash for each of the first os::resource_types. It is 0 where the rank is not bound to one
/// resource of that type.
HardwareTree::Place own_place() {
  HardwareTree::Place place{};
  for (std::size_t level = 0; level < place.size(); ++level) {
    if (const auto instance = os::instance_confined_to(os::resource_types.at(level))) {
      place[level] = std::hash<std::string>()(*instance);
    }
  }
  return place;
}

}  // namespace

Ref<const HardwareTree> survey_hardware(const collective::Team& team, Tag tag) {
  constexpr Rank most_without_survey = 3;
  const collective::HostGrouping* grouping = team.hosts ? team.hosts->grouping() : nullptr;
  const messaging::Roster& members = grouping != nullptr ? grouping->host_members() : *team.local;
  if (members.size() <= most_without_survey || (grouping == nullptr && !team.is_on_one_host())) {
    return nullptr;
  }
  const Rank own = grouping != nullptr ? grouping->own_place() : team.rank;
  const Report mine{own_place(), std::thread::hardware_concurrency()};
  std::vector<Report> reports(members.size());
  collective::Schedule schedule(team, tag);
  collective::allgather_bruck(collective::Planner::among_some(schedule, team, members, own),
                              {&mine, sizeof mine}, {reports.data(), sizeof mine});
  schedule.name_senders_by(*team.local);
  schedule.run();
  std::vector<HardwareTree::Place> places(reports.size());
  std::ranges::transform(reports, places.begin(), &Report::place);
  // All go by one member's count, since a restart on another machine may fall between their reports.
  return make_ref<HardwareTree>(members, own, places, reports.size() > reports.front().processors);
}

}  // namespace ductile::mpi
