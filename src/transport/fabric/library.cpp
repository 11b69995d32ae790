#include "transport/fabric/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <new>
#include <vector>

#include "base/error.hpp"
#include "transport/fabric/settings.hpp"

namespace ductile::transport::fabric {
namespace {

constexpr std::uint32_t interface_version = FI_VERSION(1, 9);

template <class Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(::dlsym(library, name));
  if (function == nullptr) {
    fail(ErrorClass::other, "libfabric.so.1 has no function {}", name);
  }
}

using Handle = std::unique_ptr<void, int (*)(void*)>;

Handle find_loaded(const char* name) {
  return {::dlopen(name, RTLD_LAZY | RTLD_NOLOAD), ::dlclose};
}

/// The devices that librdmacm has opened for the verbs provider, and never closes.
std::vector<void*> devices_of_connection_manager() {
  const Handle manager = find_loaded("librdmacm.so.1");
  const auto list =
      manager ? reinterpret_cast<void** (*)(int*)>(::dlsym(manager.get(), "rdma_get_devices")) : nullptr;
  int count = 0;
  void** const devices = list != nullptr ? list(&count) : nullptr;
  std::vector<void*> listed(devices, devices + (devices != nullptr ? count : 0));
  std::free(devices);
  return listed;
}

}  // namespace

Library::Library() {
  for (const auto& [name, value] : settings) {
    ::setenv(name, value, 1);
  }
  handle_ = ::dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    fail(ErrorClass::other, "libfabric cannot be loaded: {}", ::dlerror());
  }
  find_function(handle_, "fi_getinfo", get_info_);
  find_function(handle_, "fi_dupinfo", copy_info_);
  find_function(handle_, "fi_freeinfo", free_info_);
  find_function(handle_, "fi_fabric", open_fabric_);
  find_function(handle_, "fi_strerror", describe_);
}

Library::~Library() {
  const Handle verbs = find_loaded("libibverbs.so.1");
  const std::vector<void*> devices = devices_of_connection_manager();
  ::dlclose(handle_);
  // If librdmacm stays, the program uses it too, and the devices are not only ours.
  const auto close =
      verbs ? reinterpret_cast<int (*)(void*)>(::dlsym(verbs.get(), "ibv_close_device")) : nullptr;
  for (void* device : close != nullptr && !find_loaded("librdmacm.so.1") ? devices : std::vector<void*>()) {
    close(device);
  }
}

OwnedInfo Library::find(const fi_info& hints) const {
  fi_info* found = nullptr;
  return adopt(get_info_(interface_version, nullptr, nullptr, 0, &hints, &found) == 0 ? found : nullptr);
}

OwnedInfo Library::copy(const fi_info* info) const {
  OwnedInfo copied = adopt(copy_info_(info));
  if (!copied) {
    throw std::bad_alloc();
  }
  return copied;
}

Owned<fid_fabric> Library::open_fabric(fi_info& info) const {
  fid_fabric* fabric = nullptr;
  check(open_fabric_(info.fabric_attr, &fabric, nullptr), "open its fabric");
  return Owned<fid_fabric>(fabric);
}

std::string Library::describe(std::int64_t error) const {
  return describe_(static_cast<int>(std::abs(error)));
}

void Library::check(std::int64_t result, std::string_view action) const {
  if (result < 0) {
    fail(ErrorClass::other, "libfabric cannot {}: {}", action, describe(result));
  }
}

}  // namespace ductile::transport::fabric
