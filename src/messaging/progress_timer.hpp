#pragma once

#include "base/intrusive_list.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Work that no frame announces. An endpoint does it in the first progress after its time, and ends naps for
/// it. The borrower does it too, so it runs none of the program's code. Unlinking it takes it back.
class ProgressTimer : public ListLink<ProgressTimer> {
 public:
  /// Called with access to the endpoint, once each time that the alarm is set. It may set it again.
  virtual void on_timer() = 0;

 protected:
  ~ProgressTimer() = default;

 private:
  friend class Endpoint;

  os::Nanoseconds time_ = 0;
};

}  // namespace ductile::messaging
