#pragma once

// What a program can ask of the library and the host, at any time.

#include <set>

#include "base/error.hpp"
#include "base/version.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/info/info.hpp"
#include "mpi/object/handles.hpp"
#include "mpi/object/kind.hpp"
#include "os/resources.hpp"
#include "os/this_process.hpp"

namespace ductile::mpi {

inline void get_version(int& major, int& minor) {
  major = constant::version;
  minor = constant::subversion;
}

inline void get_library_version(char* text, int& length) {
  const AbiProfile& abi = *the_abi;
  const std::string description = fmt::format("Ductile {} (MPI {}.{}, {} ABI)", version(), constant::version,
                                              constant::subversion, abi.title);
  length = copy_text(description, text, abi.max_library_version);
}

inline void get_processor_name(char* name, int& length) {
  length = copy_text(os::host_name(), name, the_abi->max_processor_name);
}

inline void abi_get_version(int& major, int& minor) {
  major = the_abi->version;
  minor = the_abi->subversion;
}

inline void abi_get_info(HandleOf<Info>& info) {
  info = publish(make_ref<Info>(Info::Entries{
      {"mpi_aint_size", std::to_string(sizeof(void*))},
      {"mpi_count_size", std::to_string(sizeof(Count))},
      {"mpi_offset_size", std::to_string(sizeof(Count))},
  }));
}

/// For each type of resource that Linux describes, whether the calling thread is confined to one of them.
inline void get_hw_resource_info(HandleOf<Info>& info) {
  // The keys use hwloc's names, which are the ones that programs look for.
  Info::Entries entries{{"hwloc://Machine", "true"}};
  const std::vector<int> processors = os::allowed_processors();
  for (const os::ResourceType& type : os::resource_types) {
    std::set<std::optional<std::string>> instances;
    for (const int processor : processors) {
      instances.insert(type.instance_of(processor));
    }
    if (!instances.contains(std::nullopt)) {
      entries.emplace_back(fmt::format("hwloc://{}", type.name), instances.size() == 1 ? "true" : "false");
    }
  }
  info = publish(make_ref<Info>(entries));
}

}  // namespace ductile::mpi
