#pragma once

#include <string>

#include "base/pinned.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

/// How far a long operation has come.
struct ProgressStage {
  /// As "writing". It may be empty.
  std::string phase;
  /// As "1.2 GiB". It may be empty.
  std::string amount;
};

/// Shows the progress of a long operation on standard error. On a terminal that is one line, which is redrawn
/// and finally erased. A log gets a line for each phase and each half minute. An operation that ends quickly
/// shows nothing.
class Progress : Pinned {
 public:
  static constexpr os::Nanoseconds interval = 250 * os::millisecond;

  /// `activity` is as "saving melt".
  explicit Progress(std::string activity);
  ~Progress();

  /// Whether it is time for an update. A caller checks this first if the stage is costly to find.
  bool is_due() const;
  void update(const ProgressStage& stage);

 private:
  std::string activity_;
  bool is_terminal_;
  os::Nanoseconds started_ = os::now();
  os::Nanoseconds next_look_;
  /// 0 until something has been shown.
  os::Nanoseconds last_shown_ = 0;
  std::string shown_phase_;
};

}  // namespace ductile::launcher
