#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <span>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "os/descriptor.hpp"
#include "transport/fabric/library.hpp"

namespace ductile::transport::fabric {

/// Memory that the network may use.
struct Region {
  Owned<fid_mr> handle;
  /// For local sends, receives and reads.
  void* descriptor = nullptr;
  /// For a peer's RMA reads, in which a local `address` is named as `address - origin`.
  std::uint64_t key = 0;
  std::uintptr_t origin = 0;
};

/// One port's device, and the queue of its completions. It hides which modes the provider demands.
class Domain : Pinned {
 public:
  /// Gets a request's context, the bytes received, and 0 or an error.
  using OnCompletion = FunctionRef<void(void*, Bytes, int)>;

  Domain(const Library& library, const fi_info& offer);

  const Library& library() const { return library_; }
  fi_info& info() const { return *info_; }
  fid_fabric& fabric() const { return *fabric_; }
  fid_domain& domain() const { return *domain_; }
  bool has_rma() const { return (info_->caps & FI_RMA) != 0; }
  /// Whether each region belongs to one endpoint, and must be closed before it.
  bool binds_regions() const { return (info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0; }

  /// Binds it to the completion queue and to each of `others`, and enables it.
  Owned<fid_ep> open_endpoint(fi_info& info, void* context, std::initializer_list<fid*> others);
  /// Its handle is null if the memory cannot be registered, and `error` then says why.
  Region try_register(std::span<const std::byte> memory, std::uint64_t access, fid_ep* endpoint, int& error);

  void read_completions(OnCompletion on_completion);
  /// Null if the provider has nothing to sleep on.
  fid* queue_to_wait_for() const { return can_wait_ ? &completions_->fid : nullptr; }
  os::Descriptor readiness_of(fid& queue) const;

 private:
  bool try_open_queue(fi_wait_obj wait);

  const Library& library_;
  OwnedInfo info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> completions_;
  bool can_wait_ = false;
};

}  // namespace ductile::transport::fabric
