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

/// libfabric, and what its chosen provider offers at one of this host's addresses. It holds no descriptor, so
/// it is kept from one attachment to the next. Any thread may use it.
class Provider : Pinned {
 public:
  enum class Registration { if_required, always };

  /// Loads the library, which may take a third of a second, or fails.
  explicit Provider(std::string address, Registration registration = Registration::if_required);

  const std::string& address() const { return address_; }
  /// Whether transfers may use only registered memory. The program's own buffers are then never used.
  bool registers_memory() const { return registers_memory_; }

  OwnedInfo copy_info() const;
  OwnedInfo adopt(fi_info* info) const { return {info, free_info_}; }
  Owned<fid_fabric> open_fabric() const;

  std::string describe(std::int64_t error) const;
  /// Fails with "libfabric cannot <action>" if the result is negative.
  void check(std::int64_t result, std::string_view action) const;

 private:
  void load();
  OwnedInfo make_hints() const;

  std::string address_;
  decltype(&fi_getinfo) get_info_ = nullptr;
  decltype(&fi_dupinfo) copy_info_ = nullptr;
  decltype(&fi_freeinfo) free_info_ = nullptr;
  decltype(&fi_fabric) open_fabric_ = nullptr;
  const char* (*describe_)(int) = nullptr;
  OwnedInfo info_{nullptr, nullptr};
  bool registers_memory_ = false;
};

}  // namespace ductile::transport::fabric
