#include "control/protocol/set_names.hpp"

#include <charconv>

namespace ductile::control {
namespace {

constexpr std::string_view set_prefix = "ductile://set/";
constexpr std::string_view process_prefix = "ductile://process/";

std::optional<std::uint32_t> number_after(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? parse_whole_number(name.substr(prefix.size())) : std::nullopt;
}

}  // namespace

std::string name_of(SetId set) {
  return std::string(set_prefix) + std::to_string(number(set));
}

std::string name_of(ProcessId process) {
  return std::string(process_prefix) + std::to_string(ordinal_of(process));
}

std::optional<SetId> set_named(std::string_view name) {
  const auto index = number_after(set_prefix, name);
  return index ? std::optional(SetId{*index}) : std::nullopt;
}

std::optional<ProcessId> process_named(std::string_view name, JobNumber job) {
  const auto ordinal = number_after(process_prefix, name);
  if (!ordinal || *ordinal >= processes_per_job) {
    return std::nullopt;
  }
  return ProcessId{number(first_process_of(job)) + *ordinal};
}

std::optional<std::uint32_t> parse_whole_number(std::string_view text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace ductile::control
