#pragma once

// Parsers for the values of flags. `what` names the flag or variable in the error message for a wrong value.

#include <cstdint>
#include <string>
#include <string_view>

#include "launcher/options/options.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

/// A whole number from 1 to max_ranks.
std::uint32_t parse_count(std::string_view what, std::string_view text);
/// A whole number from 0 up.
std::uint32_t parse_number(std::string_view what, std::string_view text);
/// Seconds, or a number with s, m or h after it.
os::Nanoseconds parse_duration(std::string_view what, std::string_view text);
os::Nanoseconds parse_positive_duration(std::string_view what, std::string_view text);
/// As "USR1", "SIGUSR1" or "10".
int parse_checkpoint_signal(std::string_view what, std::string_view text);

/// Sets up Open MPI's layout of output files, from "DIRECTORY" or "DIRECTORY:nocopy,nojobid".
void parse_output_directory(std::string_view text, OutputOptions& output);
/// The value of Open MPI's --output, as "tag,merge" or "dir=logs:nocopy".
void parse_output_directives(std::string_view what, std::string_view text, OutputOptions& output);

/// The value of --output, with its directory made absolute.
std::string make_output_directives_absolute(std::string_view text);

inline constexpr const char* open_mpi_tag = "[1,%r]<%s>: ";

}  // namespace ductile::launcher
