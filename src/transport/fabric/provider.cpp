#include "transport/fabric/provider.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "base/error.hpp"
#include "base/variables.hpp"
#include "transport/fabric/format.hpp"

namespace ductile::transport::fabric {
namespace {

constexpr std::uint32_t interface_version = FI_VERSION(1, 9);
constexpr const char* default_provider = "tcp";

template <class Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(::dlsym(library, name));
  if (function == nullptr) {
    fail(ErrorClass::other, "libfabric.so.1 has no function {}", name);
  }
}

}  // namespace

Provider::Provider(std::string address, Registration registration) : address_(std::move(address)) {
  load();
  fi_info* offers = nullptr;
  const int result = get_info_(interface_version, address_.c_str(), nullptr, FI_SOURCE | FI_NUMERICHOST,
                               make_hints().get(), &offers);
  if (result < 0) {
    fail(ErrorClass::other,
         "libfabric has no provider '{}' with connected endpoints at the address {} ({}); FI_PROVIDER "
         "chooses the provider, and mpiexec's --iface the network",
         variables::provider.value() != nullptr ? variables::provider.value() : default_provider, address_,
         describe(result));
  }
  info_ = adopt(offers);
  registers_memory_ =
      registration == Registration::always || (info_->domain_attr->mr_mode & FI_MR_LOCAL) != 0;
  if (info_->ep_attr->max_msg_size < (registers_memory_ ? batch_size : max_bulk)) {
    fail(ErrorClass::other, "libfabric's provider '{}' carries messages of only {} bytes",
         info_->fabric_attr->prov_name, info_->ep_attr->max_msg_size);
  }
}

void Provider::load() {
  // Without the first two variables, libraries that libfabric links take over the program's signals. The
  // launcher has already set all three, so setenv does not move the environment under the program's threads.
  ::setenv("IPATH_NO_BACKTRACE", "1", 0);
  ::setenv("HFI_NO_BACKTRACE", "1", 0);
  // Otherwise tcp reports a send complete while it still holds the bytes, and nobody would poll to push them
  // out.
  ::setenv("FI_TCP_STAGING_SBUF_SIZE", "0", 1);
  void* library = ::dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(ErrorClass::other, "a job on several hosts needs libfabric, which cannot be loaded: {}",
         ::dlerror());
  }
  find_function(library, "fi_getinfo", get_info_);
  find_function(library, "fi_dupinfo", copy_info_);
  find_function(library, "fi_freeinfo", free_info_);
  find_function(library, "fi_fabric", open_fabric_);
  find_function(library, "fi_strerror", describe_);
}

OwnedInfo Provider::make_hints() const {
  OwnedInfo hints = adopt(copy_info_(nullptr));
  if (!hints) {
    throw std::bad_alloc();
  }
  hints->caps = FI_MSG;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA;
  hints->addr_format = FI_SOCKADDR_IN;
  hints->ep_attr->type = FI_EP_MSG;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  if (variables::provider.value() == nullptr) {
    hints->fabric_attr->prov_name = ::strdup(default_provider);
  }
  return hints;
}

OwnedInfo Provider::copy_info() const {
  OwnedInfo copy = adopt(copy_info_(info_.get()));
  if (!copy) {
    throw std::bad_alloc();
  }
  return copy;
}

Owned<fid_fabric> Provider::open_fabric() const {
  fid_fabric* fabric = nullptr;
  check(open_fabric_(info_->fabric_attr, &fabric, nullptr), "open its fabric");
  return Owned<fid_fabric>(fabric);
}

std::string Provider::describe(std::int64_t error) const {
  return describe_(static_cast<int>(std::abs(error)));
}

void Provider::check(std::int64_t result, std::string_view action) const {
  if (result < 0) {
    fail(ErrorClass::other, "libfabric cannot {} at the address {}: {}", action, address_, describe(result));
  }
}

}  // namespace ductile::transport::fabric
