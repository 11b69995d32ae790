#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/network/host_networks.hpp"

namespace ductile::launcher {

struct SurveyedHost {
  std::string name;
  HostNetworks networks;
};

/// The fastest network that all the hosts have and the wishes allow, as the first host has it. There is none
/// if that is the agents' own TCP.
std::optional<FastNetwork> choose_network(const std::vector<SurveyedHost>& hosts,
                                          const NetworkWishes& wishes);

/// The host's own devices for that network, if it has any.
std::optional<FastNetwork> find_on(const HostNetworks& host, const FastNetwork& network);

/// Why these hosts cannot use libfabric together.
std::string explain_lack_of_fabric(const std::vector<SurveyedHost>& hosts, const NetworkWishes& wishes);

}  // namespace ductile::launcher
