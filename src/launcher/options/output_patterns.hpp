#pragma once

#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

struct PatternValues {
  ProcessId process{};
  Stream stream = Stream::output;
  std::string_view host;
  std::uint32_t job_size = 1;
};

/// Fills in a pattern for tags or file names: %r is the rank, %R the rank with zeros in front so that names
/// sort, %h the host, %s "stdout" or "stderr", %% a percent sign, and MPICH's %g and %p, the process group
/// and the proxy, are 0. Anything else stays.
std::string expand_pattern(std::string_view pattern, const PatternValues& values);

/// The pattern that expands to `text`.
std::string literal_pattern(std::string_view text);

}  // namespace ductile::launcher
