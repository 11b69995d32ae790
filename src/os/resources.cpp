#include "os/resources.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sched.h>

#include <algorithm>
#include <cstring>

#include "os/small_file.hpp"
#include "os/system_error.hpp"

namespace ductile::os {
namespace {

using Instance = std::optional<std::string>;

std::string path_of(int processor, std::string_view file) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/{}", processor, file);
}

Instance package_of(int processor) {
  return read_small_file(path_of(processor, "topology/core_siblings_list"));
}

Instance numa_node_of(int processor) {
  glob_t links{};
  Instance node;
  if (::glob(path_of(processor, "node[0-9]*").c_str(), 0, nullptr, &links) == 0) {
    node = std::strrchr(links.gl_pathv[0], '/');
  }
  ::globfree(&links);
  return node;
}

template <char Level>
Instance cache_of(int processor) {
  for (int index = 0;; ++index) {
    const std::string cache = path_of(processor, fmt::format("cache/index{}/", index));
    const auto level = read_small_file(cache + "level");
    if (!level || level->starts_with(Level)) {
      return read_small_file(cache + "shared_cpu_list");
    }
  }
}

Instance core_of(int processor) {
  return read_small_file(path_of(processor, "topology/thread_siblings_list"));
}

Instance processor_itself(int processor) {
  return std::to_string(processor);
}

}  // namespace

constexpr std::array<ResourceType, 6> resource_types{{
    {"Package", package_of},
    {"NUMANode", numa_node_of},
    {"L3Cache", cache_of<'3'>},
    {"L2Cache", cache_of<'2'>},
    {"Core", core_of},
    {"PU", processor_itself},
}};

std::vector<int> allowed_processors() {
  constexpr int most_that_linux_supports = 8192;
  std::array<cpu_set_t, most_that_linux_supports / CPU_SETSIZE> mask{};
  check(::sched_getaffinity(0, sizeof mask, mask.data()), "read this thread's processors");
  std::vector<int> processors;
  for (int processor = 0; processor < most_that_linux_supports; ++processor) {
    if (CPU_ISSET_S(processor, sizeof mask, mask.data())) {
      processors.push_back(processor);
    }
  }
  return processors;
}

std::optional<std::string> instance_confined_to(const ResourceType& type) {
  const std::vector<int> processors = allowed_processors();
  auto instance = type.instance_of(processors.front());
  const auto is_in_it = [&](int processor) { return type.instance_of(processor) == instance; };
  return std::all_of(processors.begin() + 1, processors.end(), is_in_it) ? instance : std::nullopt;
}

}  // namespace ductile::os
