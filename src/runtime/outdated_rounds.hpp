#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

namespace ductile::runtime {

/// A program that can be resized asks for a new communicator in rounds, and the rounds on one process set
/// form a numbered series. For each series, this has the latest round whose communicator is out of date. Any
/// thread may use it.
class OutdatedRounds {
 public:
  /// The counter's address is stable, so a communicator can watch it without a lock.
  std::atomic<std::uint64_t>& of(std::uint32_t series) {
    const std::lock_guard lock(mutex_);
    return latest_[series];
  }

 private:
  std::mutex mutex_;
  std::map<std::uint32_t, std::atomic<std::uint64_t>> latest_;
};

}  // namespace ductile::runtime
