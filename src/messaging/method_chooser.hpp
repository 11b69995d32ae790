#pragma once

#include <array>
#include <cstdint>

#include "base/ids.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// The ways in which the data of a rendezvous can cross a host. See frames.hpp.
enum class TransferMethod : bool { direct, streamed };

/// Chooses the method for one peer's long messages, from what its transfers have cost.
///
/// Which is quicker depends on the processor, on the distance between the cores, on the size, on whether the
/// data was just written, and on whether the sender is there to help. So each size class uses its best
/// method, and now and then tries the other: so seldom that trials cost about 1% of the time.
class MethodChooser {
 public:
  TransferMethod choose(Bytes size);
  void note(TransferMethod method, Bytes size, os::Nanoseconds time);

 private:
  /// Costs are in nanoseconds for each byte, and zero while unknown.
  struct SizeClass {
    std::uint32_t transfers_between_trials() const;

    TransferMethod best = TransferMethod::direct;
    float best_cost = 0;
    float other_cost = 0;
    std::uint32_t since_trial = 0;
    std::uint8_t trials_to_begin = 0;
    bool is_other_cost_stale = false;
  };

  SizeClass& class_of(Bytes size);

  /// Powers of two, from smallest_direct_copy on.
  std::array<SizeClass, 13> classes_;
};

/// For sources in private memory, and in a SharedHeap.
using Choosers = std::array<MethodChooser, 2>;

}  // namespace ductile::messaging
