#include "os/interfaces.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <bit>
#include <memory>

#include "os/small_file.hpp"
#include "os/system_error.hpp"

namespace ductile::os {

std::string Interface::dotted_address() const {
  return ::inet_ntoa(address);
}

std::string Interface::subnet() const {
  return fmt::format("{}/{}", ::inet_ntoa({address.s_addr & mask.s_addr}), std::popcount(mask.s_addr));
}

std::uint64_t Interface::bits_per_second() const {
  const std::string megabits = read_small_file(fmt::format("/sys/class/net/{}/speed", name)).value_or("");
  return std::max(std::strtoll(megabits.c_str(), nullptr, 10), 0LL) * 1'000'000;
}

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  check(::getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  const auto address_in = [](sockaddr* any) { return reinterpret_cast<sockaddr_in*>(any)->sin_addr; };
  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
        (entry->ifa_flags & IFF_UP) != 0) {
      interfaces.push_back({entry->ifa_name, address_in(entry->ifa_addr), address_in(entry->ifa_netmask),
                            (entry->ifa_flags & IFF_LOOPBACK) != 0});
    }
  }
  return interfaces;
}

}  // namespace ductile::os
