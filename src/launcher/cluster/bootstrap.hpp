#pragma once

#include <string>
#include <vector>

#include "launcher/network/cipher.hpp"

namespace ductile::launcher {

/// What a new agent needs to connect to mpiexec. mpiexec writes it to the standard input of `ductile agent`
/// as one line: the release, a blank, and the fields in hexadecimal.
struct Bootstrap {
  Secret secret;
  /// Differs for each start of an agent, also on the same host.
  std::uint64_t agent_id = 0;
  /// Where mpiexec listens.
  std::vector<std::string> addresses;
  std::uint16_t port = 0;
  std::string interface;
};

std::string encode_bootstrap(const Bootstrap& bootstrap);
/// Takes the line without its newline. Fails if mpiexec is of another release.
Bootstrap decode_bootstrap(const std::string& line);

}  // namespace ductile::launcher
