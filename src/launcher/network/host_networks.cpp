#include "launcher/network/host_networks.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error_of.hpp"
#include "base/variables.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/network/hello.hpp"
#include "os/interfaces.hpp"
#include "transport/fabric/survey.hpp"

namespace ductile::launcher {
namespace {

/// A device's own provider comes before verbs, which may also drive it.
constexpr std::array<std::string_view, 6> rdma_providers{"cxi", "efa", "opx", "psm2", "verbs", "psm3"};

std::string find_rdma_device() {
  for (const char* kind : {"/sys/class/cxi", "/sys/class/infiniband"}) {
    std::error_code absent;
    if (const std::filesystem::directory_iterator device(kind, absent); device != end(device)) {
      return device->path().filename();
    }
  }
  return {};
}

}  // namespace

bool NetworkWishes::is_for_sockets() const {
  return endpoint_kind.empty() && lower_case(provider) == "tcp";
}

bool NetworkWishes::needs_libfabric() const {
  // The variable is a list of the providers to allow, or after a ^ of those to leave out.
  return !endpoint_kind.empty() || (!provider.empty() && !provider.starts_with('^') &&
                                    std::ranges::count(split(lower_case(provider), ","), "tcp") == 0);
}

bool is_for_rdma(const FastNetwork& network) {
  return std::ranges::count(rdma_providers, network.provider) != 0;
}

int preference_for(const FastNetwork& network) {
  const auto place =
      static_cast<int>(std::ranges::find(rdma_providers, network.provider) - rdma_providers.begin());
  // ofi_rxm may hang after a peer's death, and ofi_rxd is slow.
  const int layer = network.provider.ends_with("ofi_rxd") ? 3 : network.provider.ends_with("ofi_rxm") ? 2 : 0;
  return place + layer + (!is_for_rdma(network) && network.kind == FastNetwork::Kind::connected ? 1 : 0);
}

HostNetworks survey_without_libfabric(const std::string& address) {
  HostNetworks found{.plain = {.provider = "tcp", .devices = {{address, address}}},
                     .rdma_device = find_rdma_device()};
  for (const os::Interface& interface : os::list_interfaces()) {
    const FastNetwork network{FastNetwork::Kind::sockets,
                              "tcp",
                              interface.subnet(),
                              {{interface.name, interface.dotted_address()}},
                              interface.bits_per_second()};
    if (network.devices.front().address == address) {
      found.plain = network;
    } else if (!interface.is_loopback) {
      found.others.push_back(network);
    }
  }
  return found;
}

int run_network_survey() {
  // libfabric's providers may print on standard output, which must carry only the survey.
  const os::Descriptor output(::dup(STDOUT_FILENO));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto is_wanted = [](const FastNetwork& network) {
    return is_for_rdma(network) || variables::provider.value() != nullptr ||
           variables::endpoint_kind.value() != nullptr;
  };
  const std::vector<std::byte> bytes = wire::encode(transport::fabric::survey_networks(is_wanted));
  write_fully(output.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  return 0;
}

bool try_add_survey(const std::string& output, HostNetworks& networks) {
  return !error_of([&] {
    const auto survey = decode_message<transport::fabric::Survey>(output);
    networks.others.insert(networks.others.end(), survey.networks.begin(), survey.networks.end());
    networks.complaint = survey.complaint;
  });
}

}  // namespace ductile::launcher
