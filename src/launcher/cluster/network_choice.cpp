#include "launcher/cluster/network_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace ductile::launcher {
namespace {

using Kind = FastNetwork::Kind;

bool is_allowed(const FastNetwork& network, const FastNetwork& plain, const NetworkWishes& wishes) {
  if (!wishes.interface.empty() && !network.devices.front().address.empty() &&
      network.subnet != plain.subnet) {
    return false;
  }
  if (network.kind == Kind::sockets || !wishes.needs_libfabric()) {
    return !wishes.needs_libfabric() && (network.kind == Kind::sockets || is_for_rdma(network));
  }
  for (const char* layer : {"rxm", "rxd"}) {
    if (wishes.provider.find(layer) != std::string::npos && !network.provider.ends_with(layer)) {
      return false;
    }
  }
  return wishes.endpoint_kind.empty() ||
         (wishes.endpoint_kind == "connected") == (network.kind == Kind::connected);
}

/// The network with the speed of its slowest host, if all have it. Hosts often have a private bridge at one
/// and the same address, which joins none of them.
std::optional<FastNetwork> find_on_all(const std::vector<SurveyedHost>& hosts, FastNetwork network) {
  std::set<std::string> addresses;
  for (const SurveyedHost& host : hosts) {
    const std::optional<FastNetwork> own = find_on(host.networks, network);
    const std::string address = own ? own->devices.front().address : "";
    const bool is_private = !address.empty() && address != host.networks.plain.devices.front().address &&
                            (address.starts_with("127.") || !addresses.insert(address).second);
    if (!own || is_private) {
      return std::nullopt;
    }
    network.bits_per_second = std::min(network.bits_per_second, own->bits_per_second);
  }
  return network;
}

}  // namespace

std::optional<FastNetwork> find_on(const HostNetworks& host, const FastNetwork& network) {
  const auto found = std::ranges::find(host.others, network.identity(), &FastNetwork::identity);
  return found != host.others.end()                    ? std::optional(*found)
         : host.plain.identity() == network.identity() ? std::optional(host.plain)
                                                       : std::nullopt;
}

std::optional<FastNetwork> choose_network(const std::vector<SurveyedHost>& hosts,
                                          const NetworkWishes& wishes) {
  const FastNetwork& plain = hosts.front().networks.plain;
  std::uint64_t tcp_speed = plain.bits_per_second;
  for (const SurveyedHost& host : hosts) {
    tcp_speed = std::min(tcp_speed, host.networks.plain.bits_per_second);
  }
  const auto merit = [&](const FastNetwork& one) {
    return std::tuple(-preference_for(one), one.bits_per_second, one.subnet == plain.subnet);
  };
  std::optional<FastNetwork> sockets;
  std::optional<FastNetwork> fabric;
  for (const FastNetwork& offered : hosts.front().networks.others) {
    const auto network = is_allowed(offered, plain, wishes) ? find_on_all(hosts, offered) : std::nullopt;
    if (network && network->kind != Kind::sockets) {
      fabric = !fabric || merit(*network) > merit(*fabric) ? network : fabric;
    } else if (network && tcp_speed != 0 && network->bits_per_second > tcp_speed) {
      sockets = network;
      tcp_speed = network->bits_per_second;
    }
  }
  // A slow management network may have RDMA too, so TCP wins where it is more than this many times as fast.
  constexpr std::uint64_t advantage_of_rdma = 4;
  const bool is_outrun = fabric && fabric->bits_per_second != 0 && !wishes.needs_libfabric() &&
                         advantage_of_rdma * fabric->bits_per_second < tcp_speed;
  return fabric && !is_outrun ? fabric : sockets;
}

std::string explain_lack_of_fabric(const std::vector<SurveyedHost>& hosts, const NetworkWishes& wishes) {
  for (const auto& [name, networks] : hosts) {
    const auto is_of_fabric = [&](const FastNetwork& one) {
      return one.kind != Kind::sockets && (wishes.needs_libfabric() || is_for_rdma(one));
    };
    if (std::ranges::any_of(networks.others, [&, &plain = networks.plain](const FastNetwork& one) {
          return is_of_fabric(one) && is_allowed(one, plain, wishes);
        })) {
      continue;
    }
    if (!networks.complaint.empty()) {
      return fmt::format("on {}, {}", name, networks.complaint);
    }
    if (!wishes.interface.empty() && std::ranges::any_of(networks.others, is_of_fabric)) {
      return fmt::format("--iface names {}, which on {} is not the device's interface", wishes.interface,
                         name);
    }
    return wishes.needs_libfabric()       ? fmt::format("libfabric offers nothing of the kind on {}", name)
           : networks.rdma_device.empty() ? fmt::format("{} has none", name)
                                          : fmt::format(
                                                "libfabric has no provider for {} on {}; verbs needs an IPv4 "
                                                "address on the device's interface",
                                                networks.rdma_device, name);
  }
  return "the hosts' devices are not in one network, or are much slower than their TCP";
}

}  // namespace ductile::launcher
