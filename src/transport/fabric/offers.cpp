#include "transport/fabric/offers.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "os/interfaces.hpp"

namespace ductile::transport::fabric {
namespace {

OwnedInfo make_hints(const Library& library, FastNetwork::Kind kind, std::uint64_t capabilities) {
  OwnedInfo hints = library.copy(nullptr);
  hints->caps = FI_MSG | FI_SEND | FI_RECV | capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA | FI_ASYNC_IOV;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  if (kind == FastNetwork::Kind::connected) {
    hints->ep_attr->type = FI_EP_MSG;
    hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
  } else {
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode |= FI_MR_ENDPOINT;
    // A provider that completes a send sooner may yet need polls to repeat it.
    hints->tx_attr->op_flags = FI_TRANSMIT_COMPLETE;
  }
  return hints;
}

std::optional<FastNetwork> describe(const fi_info& info, FastNetwork::Kind kind,
                                    const std::vector<os::Interface>& interfaces) {
  const std::string_view fabric = info.fabric_attr->name;
  // efa-direct lets only known peers read, and XRC needs endpoints of its own kind.
  if (fabric == "efa-direct" || info.ep_attr->protocol == FI_PROTO_RDMA_CM_IB_XRC ||
      info.addr_format == FI_SOCKADDR_IN6 || info.addr_format == FI_SOCKADDR_IB) {
    return std::nullopt;
  }
  const bool has_speed = info.nic != nullptr && info.nic->link_attr != nullptr;
  FastNetwork network{kind,
                      info.fabric_attr->prov_name,
                      std::string(fabric),
                      {{info.domain_attr->name}},
                      has_speed ? info.nic->link_attr->speed : 0};
  if (info.addr_format != FI_SOCKADDR_IN && info.addr_format != FI_SOCKADDR &&
      kind != FastNetwork::Kind::connected) {
    return ((info.caps | info.domain_attr->caps) & FI_REMOTE_COMM) != 0 ? std::optional(network)
                                                                        : std::nullopt;
  }
  const auto* source = static_cast<const sockaddr_in*>(info.src_addr);
  const auto interface = std::ranges::find_if(interfaces, [&](const os::Interface& one) {
    return source != nullptr && source->sin_family == AF_INET &&
           one.address.s_addr == source->sin_addr.s_addr;
  });
  if (interface == interfaces.end()) {
    return std::nullopt;
  }
  network.subnet = interface->subnet();
  network.devices.front().address = interface->dotted_address();
  return network;
}

}  // namespace

std::vector<Offer> list_offers(const Library& library, FastNetwork::Kind kind) {
  const std::vector<os::Interface> interfaces = os::list_interfaces();
  std::vector<Offer> offers;
  // With FI_REMOTE_COMM alone, efa leaves out its shared memory, on which nobody can sleep. Without it there
  // is the loopback too.
  constexpr std::uint64_t rma = FI_RMA | FI_READ | FI_REMOTE_READ;
  for (const std::uint64_t capabilities :
       std::array<std::uint64_t, 3>{rma | FI_REMOTE_COMM, rma, FI_REMOTE_COMM}) {
    const OwnedInfo found = library.find(*make_hints(library, kind, capabilities));
    for (const fi_info* info = found.get(); info != nullptr; info = info->next) {
      const std::optional<FastNetwork> network = describe(*info, kind, interfaces);
      if (network && std::ranges::count(offers, *network, &Offer::network) == 0) {
        offers.push_back({*network, library.copy(info)});
      }
    }
  }
  return offers;
}

}  // namespace ductile::transport::fabric
