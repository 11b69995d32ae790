#pragma once

#include <algorithm>

#include "os/clock.hpp"

namespace ductile::messaging {

/// Says when an endpoint should nudge the peers from which it needs data or room in a ring, in case they are
/// computing.
///
/// A nudge passes through the agents, and disturbs a peer that was only slow. So it is due only when the
/// endpoint has got no frame at all for a while, and ever more seldom. Frames from others put it off, but not
/// for ever.
class StallTimer {
 public:
  void note_frame() { due_ = 0; }
  void note_nothing_owed() { latest_ = 0; }

  /// The endpoint is idle, and depends on a peer. A result of true counts as a nudge. Where ranks take turns
  /// on a processor, a silent peer is most likely waiting for its turn.
  bool is_due(os::Nanoseconds now, bool is_crowded) {
    const os::Nanoseconds first_delay = (is_crowded ? 50 : 2) * os::millisecond;
    if (latest_ == 0) {
      latest_ = now + longest_postponement;
      due_ = 0;
    }
    if (due_ == 0) {
      // If frames have followed a nudge, the peer's service thread has let them flow, and has stopped since.
      delay_ = now - last_nudge_ < 2 * os::millisecond ? delay_after_success : first_delay;
      due_ = std::min(now + delay_, latest_);
    }
    if (now < due_) {
      return false;
    }
    last_nudge_ = now;
    latest_ = now + longest_postponement;
    delay_ = std::clamp(2 * delay_, first_delay, os::second);
    due_ = now + delay_;
    return true;
  }

  /// When to ask again. Zero means at once.
  os::Nanoseconds due() const { return latest_ == 0 ? 0 : due_; }

 private:
  static constexpr os::Nanoseconds delay_after_success = 100 * os::microsecond;
  static constexpr os::Nanoseconds longest_postponement = 100 * os::millisecond;

  os::Nanoseconds due_ = 0;
  os::Nanoseconds latest_ = 0;
  os::Nanoseconds delay_ = 0;
  os::Nanoseconds last_nudge_ = 0;
};

}  // namespace ductile::messaging
