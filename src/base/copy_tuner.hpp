#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/ids.hpp"

namespace ductile {

/// The ways to copy many bytes. Which is quickest differs by a factor of two or more between processors, and
/// between buffers that lie differently. The string instruction writes whole lines without fetching them, but
/// some of AMD's processors take ten times as long for it between unaligned addresses.
enum class CopyMethod : std::uint8_t {
  string,
  vector,
  /// Past the caches, to memory.
  streaming,
};

/// Chooses the method for copies of one kind, by trials: a few timed copies by the best method so far, and
/// then as many by a rival. Trials grow rarer while the best stays the same.
class CopyTuner {
 public:
  /// The number of timed copies by each method in a trial.
  static constexpr std::uint16_t trial_length = 4;

  bool is_timing() const { return copies_ < 2 * trial_length; }
  CopyMethod method() const { return is_timing() && copies_ >= trial_length ? rival_ : best_; }

  /// One of these follows each copy. A cost is a time for each byte.
  void note_untimed() { copies_ = copies_ + 1 < period_ ? copies_ + 1 : 0; }
  void note_cost(float cost, bool may_stream);

 private:
  /// The highest cost is left out, since an interrupt or a page fault may have caused it.
  struct Costs {
    float typical() const { return sum - highest; }

    float sum = 0;
    float highest = 0;
  };

  static constexpr std::uint16_t shortest_period = 4 * trial_length;
  static constexpr std::uint16_t longest_period = 512;

  std::uint16_t copies_ = 0;
  std::uint16_t period_ = shortest_period;
  CopyMethod best_ = CopyMethod::string;
  CopyMethod rival_ = CopyMethod::vector;
  Costs of_best_;
  Costs of_rival_;
};

/// A tuner for each size and mutual alignment of buffers. One thread uses it at a time.
class TunedCopier {
 public:
  /// `size` is at least a cache line.
  void copy(std::byte* to, const std::byte* from, Bytes size, bool may_stream = false);

 private:
  std::array<CopyTuner, 8> tuners_;
};

}  // namespace ductile
