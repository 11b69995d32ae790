#include "image/capture/name_service.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace ductile::image {
namespace {

bool contains_any(std::string_view path, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return path.find(part) != std::string_view::npos; });
}

bool is_cache_of_nscd(std::string_view path) {
  return contains_any(path, {"/var/cache/nscd/", "/var/db/nscd/", "/var/lib/nscd/", "/run/nscd/"});
}

}  // namespace

// The start of each path depends on how the daemon was built.
bool is_name_service_socket(std::string_view peer_path) {
  return contains_any(peer_path, {"/nscd/socket", "/sss/pipes/nss", "/winbindd/pipe", "/.winbindd/pipe",
                                  "/winbindd_privileged/pipe", "/nslcd/socket", "/systemd/userdb/"});
}

bool is_name_service_cache(std::string_view path) {
  return contains_any(path, {"/lib/sss/mc/"}) || is_cache_of_nscd(path);
}

void expire_name_service_cache(std::string_view path, std::span<std::byte> start) {
  // The header has three 32-bit fields, then a 32-bit flag that nscd is running, and the 64-bit time at which
  // it last was.
  constexpr std::size_t first = 3 * sizeof(std::int32_t);
  constexpr std::size_t size = sizeof(std::int32_t) + sizeof(std::int64_t);
  if (is_cache_of_nscd(path) && start.size() >= first + size) {
    std::memset(&start[first], 0, size);
  }
}

}  // namespace ductile::image
