#pragma once

// The names of process sets, as programs see them.

#include <optional>
#include <string>
#include <string_view>

#include "control/protocol/questions.hpp"

namespace ductile::control {

inline constexpr std::string_view job_set_name = "ductile://job";
/// With room for a version, a name has fewer than 64 characters.
inline constexpr std::size_t max_chain_name = 52;

std::string name_of(SetId set);
/// The name of the set that holds only this process.
std::string name_of(ProcessId process);

std::optional<SetId> set_named(std::string_view name);
std::optional<ProcessId> process_named(std::string_view name, JobNumber job);

/// Digits alone.
std::optional<std::uint32_t> parse_whole_number(std::string_view text);

}  // namespace ductile::control
