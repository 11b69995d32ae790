#include "mpi/job/nudge_timer.hpp"

#include <algorithm>

namespace ductile::mpi {

// On one host a nudge itself takes about 50 µs, and costs the other's program some 15 µs. Between hosts a
// prompt answer may take longer, and a nudge also occupies two agents.
void NudgeTimer::restart() {
  const os::Nanoseconds prompt_answer = (endpoint_.shares_memory_with(process_) ? 50 : 500) * os::microsecond;
  set_delay(std::max(backoff_.shortest, prompt_answer));
}

void NudgeTimer::back_off() {
  set_delay(static_cast<os::Nanoseconds>(static_cast<double>(delay_) * backoff_.growth));
}

void NudgeTimer::set_delay(os::Nanoseconds delay) {
  delay_ = std::min(delay, backoff_.longest);
  endpoint_.set_timer(*this, os::now() + delay_);
}

}  // namespace ductile::mpi
