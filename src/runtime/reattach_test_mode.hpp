#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// A test mode: at random calls the rank has the whole job quiesce, detach, and attach over the other
/// transport. Checkpoints, recovery and migration rest on that sequence being invisible to programs.
class ReattachTestMode {
 public:
  /// Null unless DUCTILE_TEST_REATTACH is set. Its value is the mean number of calls between a rank's
  /// requests.
  static std::unique_ptr<ReattachTestMode> from_environment(const AgentLink& link, ProcessId process);

  ReattachTestMode(const AgentLink& link, std::uint64_t mean_interval, std::uint64_t seed)
      : link_(link), mean_interval_(mean_interval), random_(seed) {}

  void before_call();
  void on_over();

 private:
  std::uint64_t next_random();

  const AgentLink& link_;
  std::uint64_t mean_interval_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::uint64_t random_;
  std::uint64_t requests_ = 0;
  std::uint64_t answers_ = 0;
};

}  // namespace ductile::runtime
