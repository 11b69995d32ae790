#pragma once

#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/error.hpp"
#include "base/mix.hpp"
#include "base/variables.hpp"
#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// A test mode: at random calls the rank has the whole job quiesce, detach, and attach over the other
/// transport. Checkpoints, recovery and migration rest on that sequence being invisible to programs.
class ReattachTestMode {
 public:
  /// Null unless DUCTILE_TEST_REATTACH is set. Its value is the mean number of calls between a rank's
  /// requests.
  static std::unique_ptr<ReattachTestMode> from_environment(const AgentLink& link, ProcessId process) {
    const char* text = variables::reattach_drill.value();
    if (text == nullptr) {
      return nullptr;
    }
    char* end = nullptr;
    const long long interval = std::strtoll(text, &end, 10);
    if (*end != '\0' || interval < 1) {
      fail(ErrorClass::arg, "{} is '{}', and must be a positive number of calls",
           variables::reattach_drill.name, text);
    }
    return std::make_unique<ReattachTestMode>(link, interval, mix(ordinal_of(process)));
  }

  ReattachTestMode(const AgentLink& link, std::uint64_t mean_interval, std::uint64_t seed)
      : link_(link), mean_interval_(mean_interval), random_(seed) {}

  void before_call() {
    std::unique_lock lock(mutex_);
    if (next_random() % mean_interval_ != 0 || answers_ < requests_) {
      return;
    }
    const std::uint64_t request = ++requests_;
    link_.send(control::Reattach{});
    // If the caller waits, the reattachment happens before this call. If not, it may happen in the middle of
    // a later one.
    if (next_random() % 2 == 0) {
      answered_.wait(lock, [&] { return answers_ >= request; });
    }
  }

  void on_over() {
    const std::lock_guard lock(mutex_);
    ++answers_;
    answered_.notify_all();
  }

 private:
  std::uint64_t next_random() { return mix(++random_); }

  const AgentLink& link_;
  std::uint64_t mean_interval_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::uint64_t random_;
  std::uint64_t requests_ = 0;
  std::uint64_t answers_ = 0;
};

}  // namespace ductile::runtime
