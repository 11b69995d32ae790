#include "launcher/binding/topology.hpp"

#include <dlfcn.h>
#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"
#include "base/pinned.hpp"
#include "os/resources.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

constexpr const char* hwloc_library = "libhwloc.so.15";

Processors allowed_processors() {
  const std::vector<int> allowed = os::allowed_processors();
  return {allowed.begin(), allowed.end()};
}

/// Sets an environment variable while this object lives, unless the user has set it.
class DefaultVariable : Pinned {
 public:
  DefaultVariable(const char* name, const char* value) : name_(name), was_set_(std::getenv(name) != nullptr) {
    ::setenv(name, value, 0);
  }
  ~DefaultVariable() {
    if (!was_set_) {
      ::unsetenv(name_);
    }
  }

 private:
  const char* name_;
  bool was_set_;
};

void* find_in_hwloc(const char* name) {
  void* library = ::dlopen(hwloc_library, RTLD_LAZY);
  void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr) {
    fail(ErrorClass::other, "cannot load hwloc to bind the ranks: {}; install it or use --bind-to none",
         ::dlerror());
  }
  return function;
}

#define HWLOC(name) reinterpret_cast<decltype(&hwloc_##name)>(find_in_hwloc("hwloc_" #name))

using Discovery = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Discovery discover(bool with_caches) {
  // The plugins look for devices, and the x86 backend runs on every processor in turn. Both are slow.
  const DefaultVariable no_plugins("HWLOC_PLUGINS_PATH", "");
  const DefaultVariable no_x86("HWLOC_COMPONENTS", "-x86");
  hwloc_topology_t handle = nullptr;
  os::check(HWLOC(topology_init)(&handle), "start hwloc");
  Discovery discovery(handle, HWLOC(topology_destroy));
  HWLOC(topology_set_all_types_filter)(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
  const auto set_filter = HWLOC(topology_set_type_filter);
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_CORE, HWLOC_OBJ_PACKAGE}) {
    set_filter(handle, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  // A NUMA node smaller than a socket hangs from a group.
  set_filter(handle, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
  if (with_caches) {
    set_filter(handle, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  // The affinity mask already says what is allowed, which spares reading the control groups.
  HWLOC(topology_set_flags)(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  os::check(HWLOC(topology_load)(handle), "discover the host's processors");
  return discovery;
}

HardwareThread describe(const hwloc_obj& unit) {
  HardwareThread thread{unit.os_index};
  thread.parts[number(Level::thread)] = unit.logical_index;
  thread.parts[number(Level::core)] = unit.logical_index;
  bool has_memory = false;
  for (const hwloc_obj* above = unit.parent; above != nullptr; above = above->parent) {
    if (above->type == HWLOC_OBJ_CORE) {
      thread.parts[number(Level::core)] = above->logical_index;
    } else if (above->type == HWLOC_OBJ_L3CACHE) {
      thread.parts[number(Level::cache)] = above->logical_index;
    } else if (above->type == HWLOC_OBJ_PACKAGE) {
      thread.parts[number(Level::socket)] = above->logical_index;
    }
    if (above->memory_first_child != nullptr && !std::exchange(has_memory, true)) {
      thread.parts[number(Level::numa)] = above->memory_first_child->logical_index;
    }
  }
  return thread;
}

}  // namespace

Machine::Machine(const PlacementOptions& options)
    : allowed_(allowed_processors()),
      with_caches_(options.bind_to == Level::cache || options.counted_by == Level::cache ||
                   options.spread_over == Level::cache || options.ranked_by == Level::cache) {}

Machine::Machine(Topology topology) : topology_(std::move(topology)) {
  for (const HardwareThread& thread : *topology_) {
    allowed_.push_back(thread.processor);
  }
  std::ranges::sort(allowed_);
}

void Machine::confine_to(Processors processors) {
  allowed_ = std::move(processors);
  is_confined_ = true;
  if (topology_) {
    std::erase_if(*topology_, [&](const HardwareThread& thread) {
      return !std::ranges::binary_search(allowed_, thread.processor);
    });
  }
}

const Topology& Machine::topology() {
  if (!topology_) {
    const Discovery discovery = discover(with_caches_);
    const int depth = HWLOC(get_type_depth)(discovery.get(), HWLOC_OBJ_PU);
    topology_.emplace();
    for (const hwloc_obj* unit = HWLOC(get_obj_by_depth)(discovery.get(), depth, 0); unit != nullptr;
         unit = unit->next_cousin) {
      if (std::binary_search(allowed_.begin(), allowed_.end(), unit->os_index)) {
        topology_->push_back(describe(*unit));
      }
    }
  }
  if (topology_->empty()) {
    fail(ErrorClass::other, "hwloc knows none of the allowed processors; use --bind-to none");
  }
  return *topology_;
}

}  // namespace ductile::launcher
