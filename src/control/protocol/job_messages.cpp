#include "control/protocol/job_messages.hpp"

#include <fmt/core.h>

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
  std::string text;
  for (const ProcessSet::Run& run : processes.runs()) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", ordinal_of(run.first));
    text += run.size > 1 ? fmt::format("-{}", ordinal_of(run.first) + run.size - 1) : "";
  }
  return text;
}

}  // namespace ductile::control
