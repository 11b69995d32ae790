#include "transport/fabric/strict_provider.hpp"

#include <gtest/gtest.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

namespace ductile::transport::fabric {
namespace {

/// The provider's own table of that type, and the one that stands in for it.
template <class Table>
Table real;
template <class Table>
Table strict;
fi_ops real_region_base;
fi_ops strict_region_base;

template <class Table>
Table& replace(Table*& table) {
  real<Table> = strict<Table> = *table;
  return *(table = &strict<Table>);
}

struct Registered {
  const char* begin;
  const char* end;
  std::uint64_t key;
  const fid* endpoint = nullptr;
  bool is_enabled = false;
};

std::map<const void*, Registered> regions;
std::map<const fid*, const fid*> users_of_tables;

void check_request(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor, void* context) {
  std::memset(context, 0xa5, sizeof(fi_context2));
  ASSERT_TRUE(regions.contains(descriptor));
  const Registered& region = regions.at(descriptor);
  const auto* begin = static_cast<const char*>(buffer);
  EXPECT_TRUE(region.is_enabled && region.endpoint == &endpoint->fid && region.begin <= begin &&
              begin + size <= region.end);
}

int register_memory(fid* domain, const void* memory, std::size_t size, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** made,
                    void* context) {
  const int result = real<fi_ops_mr>.reg(domain, memory, size, access, offset, key, flags, made, context);
  fid_mr* region = *made;
  const auto* begin = static_cast<const char*>(memory);
  regions[region] = {begin, begin + size, std::exchange(region->key, FI_KEY_NOTAVAIL)};
  region->mem_desc = region;
  real_region_base = strict_region_base = *region->fid.ops;
  region->fid.ops = &strict_region_base;
  strict_region_base.bind = [](fid* self, fid* endpoint, std::uint64_t) {
    regions.at(self).endpoint = endpoint;
    return 0;
  };
  strict_region_base.control = [](fid* self, int command, void*) {
    reinterpret_cast<fid_mr*>(self)->key = regions.at(self).key;
    regions.at(self).is_enabled = command == FI_ENABLE && regions.at(self).endpoint != nullptr;
    return regions.at(self).is_enabled ? 0 : -FI_EINVAL;
  };
  strict_region_base.close = [](fid* self) {
    reinterpret_cast<fid_mr*>(self)->key = regions.extract(self).mapped().key;
    return real_region_base.close(self);
  };
  return result;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
  const int result = real<fi_ops_domain>.endpoint(domain, info, made, context);
  if (info->ep_attr->type != FI_EP_RDM) {
    return result;  // An endpoint that the provider opens for itself, for one peer.
  }
  fi_ops& base = replace((*made)->fid.ops);
  base.bind = [](fid* self, fid* other, std::uint64_t flags) {
    EXPECT_TRUE(other->fclass != FI_CLASS_AV || users_of_tables.emplace(other, self).second);
    return real<fi_ops>.bind(self, other, flags);
  };
  base.close = [](fid* self) {
    EXPECT_TRUE(
        std::ranges::none_of(regions, [&](const auto& entry) { return entry.second.endpoint == self; }));
    std::erase_if(users_of_tables, [&](const auto& entry) { return entry.second == self; });
    return real<fi_ops>.close(self);
  };
  fi_ops_msg& messages = replace((*made)->msg);
  messages.send = [](fid_ep* self, const void* buffer, std::size_t size, void* descriptor, fi_addr_t to,
                     void* work) {
    check_request(self, buffer, size, descriptor, work);
    return real<fi_ops_msg>.send(self, buffer, size, nullptr, to, work);
  };
  messages.recv = [](fid_ep* self, void* buffer, std::size_t size, void* descriptor, fi_addr_t from,
                     void* work) {
    check_request(self, buffer, size, descriptor, work);
    return real<fi_ops_msg>.recv(self, buffer, size, nullptr, from, work);
  };
  replace((*made)->rma).read = [](fid_ep* self, void* buffer, std::size_t size, void* descriptor,
                                  fi_addr_t from, std::uint64_t address, std::uint64_t key, void* work) {
    check_request(self, buffer, size, descriptor, work);
    return real<fi_ops_rma>.read(self, buffer, size, nullptr, from, address, key, work);
  };
  return result;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** made, void* context) {
  const int result = attributes->wait_obj == FI_WAIT_NONE
                         ? real<fi_ops_domain>.cq_open(domain, attributes, made, context)
                         : -FI_ENOSYS;
  if (result == 0) {
    replace((*made)->ops).read = [](fid_cq* self, void* entries, std::size_t room) {
      const ssize_t count = real<fi_ops_cq>.read(self, entries, room);
      std::ranges::reverse(std::span(static_cast<fi_cq_msg_entry*>(entries), std::max<ssize_t>(count, 0)));
      return count;
    };
  }
  return result;
}

}  // namespace

StrictProvider::StrictProvider(const Library& library, fi_info& offer)
    : table_(library.open_fabric(offer)->ops) {
  offer.domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  real<fi_ops_fabric> = *table_;
  table_->domain = [](fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
    const int result = real<fi_ops_fabric>.domain(fabric, info, made, context);
    replace((*made)->mr).reg = register_memory;
    fi_ops_domain& table = replace((*made)->ops);
    table.endpoint = open_endpoint;
    table.cq_open = open_queue;
    return result;
  };
}

StrictProvider::~StrictProvider() {
  *table_ = real<fi_ops_fabric>;
}

}  // namespace ductile::transport::fabric
