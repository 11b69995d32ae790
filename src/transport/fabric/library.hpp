#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/pinned.hpp"

namespace ductile::transport::fabric {

struct CloseObject {
  void operator()(auto* object) const { fi_close(&object->fid); }
};

/// Owns one of libfabric's objects.
template <class Object>
using Owned = std::unique_ptr<Object, CloseObject>;

using OwnedInfo = std::unique_ptr<fi_info, void (*)(fi_info*)>;

/// libfabric, loaded. It opens the host's devices and closes none, so for a checkpoint it is unloaded. A
/// restart then loads that host's own. Any thread may use it.
class Library : Pinned {
 public:
  /// Loading may take a third of a second, or fail.
  Library();
  ~Library();

  /// The first of a list of what matches the hints, or null.
  OwnedInfo find(const fi_info& hints) const;
  /// Copies one entry of a list. A null `info` gives an empty entry.
  OwnedInfo copy(const fi_info* info) const;
  OwnedInfo adopt(fi_info* info) const { return {info, free_info_}; }
  Owned<fid_fabric> open_fabric(fi_info& info) const;

  std::string describe(std::int64_t error) const;
  /// Fails with "libfabric cannot <action>" if the result is negative.
  void check(std::int64_t result, std::string_view action) const;

 private:
  void* handle_ = nullptr;
  decltype(&fi_getinfo) get_info_ = nullptr;
  decltype(&fi_dupinfo) copy_info_ = nullptr;
  decltype(&fi_freeinfo) free_info_ = nullptr;
  decltype(&fi_fabric) open_fabric_ = nullptr;
  const char* (*describe_)(int) = nullptr;
};

}  // namespace ductile::transport::fabric
