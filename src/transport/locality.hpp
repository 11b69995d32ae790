#pragma once

#include "base/host_map.hpp"

namespace ductile::transport {

/// Which of its job's processes share a process's host.
class Locality {
 public:
  /// All processes share the host.
  Locality() = default;
  Locality(HostMap hosts, ProcessId self)
      : hosts_(std::move(hosts)),
        own_(hosts_.host_of(self)),
        local_below_(hosts_.has_several_hosts() ? 0 : hosts_.size()) {}

  /// Both are false for a process whose host the launcher has not told yet.
  bool is_local(ProcessId process) const {
    return ordinal_of(process) < local_below_ || (hosts_.knows(process) && hosts_.host_of(process) == own_);
  }
  bool is_remote(ProcessId process) const { return hosts_.knows(process) && hosts_.host_of(process) != own_; }

 private:
  HostMap hosts_;
  HostId own_{};
  std::uint32_t local_below_ = processes_per_job;
};

}  // namespace ductile::transport
