#include "messaging/wait_registry.hpp"

namespace ductile::messaging {

WaitRegistry::Registration::Registration(WaitRegistry& registry, const LongWait& wait)
    : registry_(registry), wait_(wait) {
  const std::lock_guard lock(registry_.mutex_);
  registry_.registrations_.push_back(*this);
}

WaitRegistry::Registration::~Registration() {
  const std::lock_guard lock(registry_.mutex_);
  unlink();
}

void WaitRegistry::Registration::note_quiet(os::Nanoseconds time) {
  const std::lock_guard lock(registry_.mutex_);
  wait_.last_quiet = time;
}

std::optional<LongWait> WaitRegistry::of(std::thread::id thread) const {
  const std::lock_guard lock(mutex_);
  const Registration* found = registrations_.find(
      [&](const Registration& registration) { return registration.wait_.thread == thread; });
  return found != nullptr ? std::optional(found->wait_) : std::nullopt;
}

std::optional<LongWait> WaitRegistry::oldest() const {
  const std::lock_guard lock(mutex_);
  return registrations_.empty() ? std::nullopt : std::optional(registrations_.front().wait_);
}

}  // namespace ductile::messaging
