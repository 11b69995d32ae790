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
    Registration(WaitRegistry& registry, const LongWait& wait);
    ~Registration();

    void note_quiet(os::Nanoseconds time);

   private:
    friend class WaitRegistry;

    WaitRegistry& registry_;
    LongWait wait_;
  };

  std::optional<LongWait> oldest() const;
  std::optional<LongWait> of(std::thread::id thread) const;

 private:
  mutable std::mutex mutex_;
  IntrusiveList<Registration> registrations_;
};

}  // namespace ductile::messaging
