#pragma once

#include <sodium.h>

#include <numeric>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/mix.hpp"
#include "base/version.hpp"
#include "launcher/network/cipher.hpp"
#include "launcher/network/hello.hpp"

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
  /// The agents of a job step share one bootstrap, and each derives its own id with `agent_id_on`.
  bool is_for_step = false;

  std::uint64_t agent_id_on(const std::string& node) const {
    return std::accumulate(node.begin(), node.end(), mix(agent_id),
                           [](std::uint64_t id, char letter) { return mix(id + letter); });
  }
};

inline std::string encode_bootstrap(const Bootstrap& bootstrap) {
  const std::vector<std::byte> bytes = wire::encode(bootstrap);
  std::string digits(2 * bytes.size() + 1, '\0');
  ::sodium_bin2hex(digits.data(), digits.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                   bytes.size());
  digits.back() = '\n';
  return fmt::format("{} {}", version(), digits);
}

/// Takes the line without its newline. Fails if mpiexec is of another release.
inline Bootstrap decode_bootstrap(const std::string& line) {
  const std::string release = line.substr(0, line.find(' '));
  std::string bytes(line.size() / 2, '\0');
  std::size_t size = 0;
  if (release.size() == line.size() ||
      ::sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(),
                       &line[release.size() + 1], line.size() - release.size() - 1, nullptr, &size,
                       nullptr) != 0) {
    fail(ErrorClass::other, "`ductile agent` is for mpiexec's own use");
  }
  if (release != version()) {
    fail(ErrorClass::other, "this host has Ductile {}, and mpiexec is of {}", version(), release);
  }
  return decode_message<Bootstrap>(bytes.substr(0, size));
}

}  // namespace ductile::launcher
