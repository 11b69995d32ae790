#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "base/ids.hpp"
#include "base/intrusive_list.hpp"
#include "messaging/statistics.hpp"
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

/// A thread has tested in vain again and again, and no message has come or gone meanwhile.
struct Polling {
  /// Whether the thread is still at it. Nothing tells when it turns to other work.
  bool goes_on(os::Nanoseconds now) const {
    return now - wait.last_quiet <= 2 * interval + 50 * os::millisecond && statistics->messages() == messages;
  }

  LongWait wait;
  /// Between its last two tests, and at least a tick of the kernel's clock.
  os::Nanoseconds interval;
  const Statistics* statistics;
  std::uint64_t messages;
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

    void note_quiet(os::Nanoseconds time, const Awaited& awaited) {
      const std::lock_guard lock(registry_.mutex_);
      wait_.awaited = awaited;
      wait_.last_quiet = time;
    }

   private:
    friend class WaitRegistry;

    WaitRegistry& registry_;
    LongWait wait_;
  };

  void note_polling(const std::optional<Polling>& polling) {
    const std::lock_guard lock(mutex_);
    polling_ = polling;
  }

  /// The oldest wait for a particular peer, or else any wait. A wait for any source says little about a hang.
  std::optional<LongWait> most_telling() const {
    const std::lock_guard lock(mutex_);
    const bool is_polling = polling_ && polling_->goes_on(os::now());
    if (const Registration* found =
            registrations_.find([](const Registration& one) { return one.wait_.awaited.peer.has_value(); })) {
      return found->wait_;
    }
    if (is_polling && (polling_->wait.awaited.peer || registrations_.empty())) {
      return polling_->wait;
    }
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
  std::optional<Polling> polling_;
};

}  // namespace ductile::messaging
