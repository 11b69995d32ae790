#include "runtime/reattach_test_mode.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/mix.hpp"
#include "base/variables.hpp"

namespace ductile::runtime {

std::unique_ptr<ReattachTestMode> ReattachTestMode::from_environment(const AgentLink& link,
                                                                     ProcessId process) {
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

std::uint64_t ReattachTestMode::next_random() {
  return mix(++random_);
}

void ReattachTestMode::before_call() {
  std::unique_lock lock(mutex_);
  if (next_random() % mean_interval_ != 0 || answers_ < requests_) {
    return;
  }
  const std::uint64_t request = ++requests_;
  link_.send(control::Reattach{});
  // If the caller waits, the reattachment happens before this call. If not, it may happen in the middle of a
  // later one.
  if (next_random() % 2 == 0) {
    answered_.wait(lock, [&] { return answers_ >= request; });
  }
}

void ReattachTestMode::on_over() {
  const std::lock_guard lock(mutex_);
  ++answers_;
  answered_.notify_all();
}

}  // namespace ductile::runtime
