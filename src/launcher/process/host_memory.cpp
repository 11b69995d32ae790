#include "launcher/process/host_memory.hpp"

#include <unistd.h>

#include "launcher/process/memory_limit.hpp"

namespace ductile::launcher {

Bytes usable_memory() {
  return std::min(find_memory_limit(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup"),
                  static_cast<Bytes>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)));
}

Bytes spare_memory() {
  const std::string counts = read_file("/proc/meminfo").value_or("");
  return std::min(find_memory_headroom(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup"),
                  image::TextScanner(counts).after("MemAvailable:").number() * kibibyte);
}

Bytes spare_swap() {
  const std::string counts = read_file("/proc/meminfo").value_or("");
  return std::min(find_swap_headroom(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup"),
                  image::TextScanner(counts).after("SwapFree:").number() * kibibyte);
}

}  // namespace ductile::launcher
