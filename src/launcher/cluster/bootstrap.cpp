#include "launcher/cluster/bootstrap.hpp"

#include <sodium.h>

#include "base/error.hpp"
#include "base/version.hpp"
#include "launcher/network/hello.hpp"

namespace ductile::launcher {

std::string encode_bootstrap(const Bootstrap& bootstrap) {
  const std::vector<std::byte> bytes = encode_message(bootstrap);
  std::string digits(2 * bytes.size() + 1, '\0');
  ::sodium_bin2hex(digits.data(), digits.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                   bytes.size());
  digits.back() = '\n';
  return fmt::format("{} {}", version(), digits);
}

Bootstrap decode_bootstrap(const std::string& line) {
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
