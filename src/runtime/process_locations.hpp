#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "control/protocol/link_messages.hpp"

namespace ductile::runtime {

/// The latest that a process has heard of where the job's processes are. Any thread may use it.
class ProcessLocations {
 public:
  explicit ProcessLocations(control::Placed news) { update(std::move(news)); }

  std::shared_ptr<const control::Placed> latest() const {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

  /// For a process of this job. There is none if the news of it has yet to come.
  std::optional<HostId> host_of(ProcessId process) const {
    const auto placed = latest();
    return placed->hosts.knows(process) ? std::optional(placed->hosts.host_of(process)) : std::nullopt;
  }

  void update(control::Placed news) {
    const std::lock_guard lock(mutex_);
    latest_ = std::make_shared<const control::Placed>(std::move(news));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const control::Placed> latest_;
};

}  // namespace ductile::runtime
