#pragma once

#include "base/intrusive_list.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Work that is due at a time, rather than when a frame arrives. The endpoint runs it in the first progress
/// after that time, and a sleeping thread wakes for it. Asynchronous progress runs it too, so it must not run
/// the program's code. Unlinking the timer cancels it.
class ProgressTimer : public ListLink<ProgressTimer> {
 public:
  /// Called with access to the endpoint, once each time that the timer is set. It may set the timer again.
  virtual void on_timer() = 0;

 protected:
  ~ProgressTimer() = default;

 private:
  friend class Endpoint;

  os::Nanoseconds time_ = 0;
};

}  // namespace ductile::messaging
