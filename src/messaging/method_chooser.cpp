#include "messaging/method_chooser.hpp"

#include <algorithm>
#include <bit>

#include "messaging/frames.hpp"

namespace ductile::messaging {
namespace {

/// The first transfer after a change finds the caches as the other method left them.
constexpr std::uint8_t transfers_per_trial = 3;

TransferMethod other_than(TransferMethod method) {
  return method == TransferMethod::direct ? TransferMethod::streamed : TransferMethod::direct;
}

}  // namespace

std::uint32_t MethodChooser::SizeClass::transfers_between_trials() const {
  if (other_cost == 0) {
    return transfers_per_trial;
  }
  const float loss = transfers_per_trial * (other_cost / best_cost - 1);
  return static_cast<std::uint32_t>(std::clamp(100 * loss, 24.0F, 4096.0F));
}

MethodChooser::SizeClass& MethodChooser::class_of(Bytes size) {
  const auto index =
      std::min<std::size_t>(std::bit_width(size / (2 * smallest_direct_copy)), classes_.size() - 1);
  return classes_[index];
}

TransferMethod MethodChooser::choose(Bytes size) {
  SizeClass& own = class_of(size);
  // A new class starts with the method of the nearest below that has been used, and has its first trial as
  // soon as it has a cost.
  for (const SizeClass* below = classes_.data(); own.best_cost == 0 && own.since_trial == 0 && below != &own;
       ++below) {
    own.best = below->best_cost != 0 ? below->best : own.best;
  }
  if (own.best_cost != 0 && own.since_trial >= own.transfers_between_trials()) {
    own.since_trial = 0;
    own.trials_to_begin = transfers_per_trial;
    own.is_other_cost_stale = true;
  }
  if (own.trials_to_begin > 0) {
    --own.trials_to_begin;
    return other_than(own.best);
  }
  ++own.since_trial;
  return own.best;
}

void MethodChooser::note(TransferMethod method, Bytes size, os::Nanoseconds time) {
  SizeClass& own = class_of(size);
  const float cost = static_cast<float>(std::max<os::Nanoseconds>(time, 1)) / static_cast<float>(size);
  if (method != own.best) {
    const bool is_first = std::exchange(own.is_other_cost_stale, false) || own.other_cost == 0;
    own.other_cost = is_first ? cost : std::min(cost, own.other_cost);
    // A trial that is clearly lost ends early.
    if (own.other_cost > (is_first ? 2.0F : 1.2F) * own.best_cost) {
      own.trials_to_begin = 0;
    }
  } else if (own.other_cost == 0) {
    // The first transfers meet page faults.
    own.best_cost = own.best_cost == 0 ? cost : std::min(cost, own.best_cost);
  } else {
    // A running mean, in which a transfer that was interrupted counts for little.
    own.best_cost += (std::min(cost, 2 * own.best_cost) - own.best_cost) / (cost < own.best_cost ? 2 : 8);
  }
  if (own.other_cost != 0 && own.other_cost < 0.95F * own.best_cost) {
    own.best = other_than(own.best);
    std::swap(own.best_cost, own.other_cost);
    own.trials_to_begin = 0;
  }
}

}  // namespace ductile::messaging
