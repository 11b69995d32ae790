#include "control/routing/combiner.hpp"

namespace ductile::control {
namespace {

template <class... Kinds, class Variant>
bool is_one_of(const Variant& value) {
  return (std::holds_alternative<Kinds>(value) || ...);
}

bool is_said_by_all(const FromRank& message) {
  if (const auto* ask = std::get_if<Ask>(&message)) {
    return ask->party || is_one_of<Finalize, JoinRound, Meet, SaveJob>(ask->question);
  }
  return is_one_of<InUse, EnterRegion, LeaveRegion, Drained, Attached, Stall, Joined, Parted, Suspension>(
      message);
}

}  // namespace

void Combiner::add(Event event) {
  const auto* said = std::get_if<Said>(&event);
  const auto* exited = std::get_if<Exited>(&event);
  if (const auto* copied = std::get_if<Copied>(&event)) {
    copies_ -= std::min<std::size_t>(copies_, 1);
    is_urgent_ = is_urgent_ || copies_ == 0 || !copied->has_worked;
  } else if (said != nullptr ? is_said_by_all(said->message)
                             : is_one_of<Started, Connected, Disconnected>(event) ||
                                   (exited != nullptr && exited->code == 0)) {
    speakers_.insert(subject_of(event)->process);
  } else {
    is_urgent_ = true;
  }
  events_.push_back(std::move(event));
}

std::vector<Event> Combiner::take() {
  speakers_.clear();
  is_urgent_ = false;
  return std::exchange(events_, {});
}

}  // namespace ductile::control
