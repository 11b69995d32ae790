#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>
#include <vector>

namespace ductile::os {

/// One IPv4 address of a network interface that is up.
struct Interface {
  std::string name;
  in_addr address;
  in_addr mask;
  bool is_loopback;

  std::string dotted_address() const;
  /// As "10.1.0.0/16".
  std::string subnet() const;
  /// 0 if Linux does not tell.
  std::uint64_t bits_per_second() const;
};

std::vector<Interface> list_interfaces();

}  // namespace ductile::os
