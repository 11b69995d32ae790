#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/options/options.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {

/// Parses a list such as "a:2,b". `flag` is for error messages.
std::vector<HostEntry> parse_host_list(const std::string& flag, std::string_view list);

/// A line of a host file, as MPICH writes it ("a:2") or as Open MPI does ("a slots=2").
HostEntry parse_host_line(const WordLine& line);

/// Whether the name or address means this host. It asks no name server, which could take long to answer.
bool is_this_host(const std::string& name);

}  // namespace ductile::launcher
