#pragma once

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <csignal>
#include <ctime>
#include <span>

#include "image/capture/image_writer.hpp"
#include "image/capture/parking.hpp"
#include "image/cpu/cpu.hpp"
#include "image/tree_state.hpp"

namespace ductile::image {

/// What the kernel keeps for a process beside its memory, descriptors and threads.
class ProcessState {
 public:
  /// Its children must be parked, or have ended.
  void save(CaptureContext& context, ImageWriter& writer, ParkedThread* threads);

  /// Call it after the descriptors are saved, so that the clocks are read later than any timerfd.
  void save_clocks() { clocks_.save(); }

  /// `restore` comes before the threads and descriptors are restored, and `restore_timers_and_limits` after
  /// them.
  void restore(CaptureContext& context, const TreeState& tree) const;
  /// Call it once paths follow a run directory that has moved.
  void enter_directory(CaptureContext& context) const;
  void restore_timers_and_limits(CaptureContext& context, const ParkedThread* threads) const;

 private:
  struct Timer {
    int id = 0;
    clockid_t clock = 0;
    sigevent event{};
    itimerspec setting{};
  };

  /// A child that has ended, and that the process has yet to wait for.
  struct EndedChild {
    pid_t known_pid = 0;
    int wait_status = 0;
  };

  void save_children(CaptureContext& context, const ImageWriter& writer, const ParkedThread* threads);
  static void restore_child(CaptureContext& context, EndedChild child);
  void save_layout(CaptureContext& context);
  void save_timers(CaptureContext& context);
  void save_signals_of_timers(CaptureContext& context, ParkedThread* threads);
  void save_directory(CaptureContext& context, ImageWriter& writer);
  static void restore_timer(CaptureContext& context, Timer timer, const ParkedThread* threads);

  std::span<const EndedChild> ended_children_;
  SavedClocks clocks_;
  prctl_mm_map layout_{};
  std::array<cpu::SignalAction, 64> actions_{};
  /// The pending signals that are not among `queued_signals_`.
  std::uint64_t pending_signals_ = 0;
  QueuedSignals queued_signals_;
  std::array<itimerval, 3> interval_timers_{};
  std::span<const Timer> timers_;
  std::array<rlimit, RLIM_NLIMITS> limits_{};
  std::string_view directory_;
  mode_t creation_mask_ = 0;
};

}  // namespace ductile::image
