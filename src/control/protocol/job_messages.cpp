#include "control/protocol/job_messages.hpp"

#include "base/number_ranges.hpp"

namespace ductile::control {

std::optional<Incarnation> subject_of(const Event& event) {
  const auto subject = [](const auto& alternative) -> std::optional<Incarnation> {
    if constexpr (requires { alternative.who; }) {
      return alternative.who;
    } else {
      return std::nullopt;
    }
  };
  return std::holds_alternative<Alarm>(event) ? std::nullopt : std::visit(subject, event);
}

std::string as_ordinals(const ProcessSet& processes) {
  std::vector<std::uint32_t> ordinals;
  ordinals.reserve(processes.size());
  for (const ProcessId process : processes) {
    ordinals.push_back(ordinal_of(process));
  }
  return as_ranges(ordinals);
}

}  // namespace ductile::control
