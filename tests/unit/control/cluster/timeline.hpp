#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <string_view>

#include "os/clock.hpp"

namespace ductile::control::simulated {

/// How often each rare branch has been reached.
using Marks = std::map<std::string_view, int>;

/// Simulated time, and the seed's choices.
class Timeline {
 public:
  using Step = std::function<void()>;

  /// Keeps the order of what is sent along it.
  struct Line {
    os::Nanoseconds last_arrival = 0;
  };

  /// An erratic timeline has long delays now and then, and small mishaps.
  Timeline(unsigned seed, bool is_erratic)
      : random_(std::mt19937(seed)()), doublings_(is_erratic ? 3 + below(8) : 0) {}

  unsigned below(std::size_t limit) { return random_() % limit; }
  bool one_in(unsigned chances) { return below(chances) == 0; }
  bool is_erratic() const { return doublings_ > 0; }
  bool has_mishap(unsigned chances) { return is_erratic() && one_in(chances); }
  void calm_down() { doublings_ = 0; }

  /// For a message between hosts, or a step of a process. Unless it is erratic, that is up to 0.5 ms.
  os::Nanoseconds delay() {
    return (is_erratic() ? below(50) << below(doublings_) : below(500)) * os::microsecond;
  }

  void after(os::Nanoseconds time, Step step) { agenda_.emplace(now_ + time, std::move(step)); }

  void send(Line& line, Step step) {
    line.last_arrival = std::max(line.last_arrival, now_ + delay());
    agenda_.emplace(line.last_arrival, std::move(step));
  }

  /// It returns false if nothing is left to happen.
  bool advance() {
    if (agenda_.empty()) {
      return false;
    }
    const auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    next.mapped()();
    return true;
  }

 private:
  std::minstd_rand random_;
  unsigned doublings_;
  os::Nanoseconds now_ = 0;
  std::multimap<os::Nanoseconds, Step> agenda_;
};

}  // namespace ductile::control::simulated
