#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "base/ids.hpp"
#include "base/intrusive_list.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Whom a wait is for, where that is known.
struct Awaited {
  std::optional<ProcessId> peer;
  std::optional<Tag> tag;
};

struct LongWait {
  const char* call;
  Awaited awaited;
  os::Nanoseconds since;
  std::thread::id thread = std::this_thread::get_id();
  /// When the thread last began a check for work that found none.
  os::Nanoseconds last_quiet = 0;
};

/// Lists the waits that have lasted long enough to sleep, for `ductile status` and for finding stalls. Any
/// thread may use it.
class WaitRegistry {
 public:
  /// The wait is listed while this lives.
  class Registration : public ListLink<> {
   public:
    Registration(WaitRegistry& registry, const LongWait& wait) : registry_(registry), wait_(wait) {
      const std::lock_guard lock(registry_.mutex_);
      registry_.registrations_.push_back(*this);
    }

    ~Registration() {
      const std::lock_guard lock(registry_.mutex_);
      unlink();
    }

    void note_quiet(os::Nanoseconds time) {
      const std::lock_guard lock(registry_.mutex_);
      wait_.last_quiet = time;
    }

   private:
    friend class WaitRegistry;

    WaitRegistry& registry_;
    LongWait wait_;
  };

  std::optional<LongWait> oldest() const {
    const std::lock_guard lock(mutex_);
    return registrations_.empty() ? std::nullopt : std::optional(registrations_.front().wait_);
  }

  std::optional<LongWait> of(std::thread::id thread) const {
    const std::lock_guard lock(mutex_);
    const Registration* found = registrations_.find(
        [&](const Registration& registration) { return registration.wait_.thread == thread; });
    return found != nullptr ? std::optional(found->wait_) : std::nullopt;
  }

 private:
  mutable std::mutex mutex_;
  IntrusiveList<Registration> registrations_;
};

}  // namespace ductile::messaging
