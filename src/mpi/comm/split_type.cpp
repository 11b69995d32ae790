#include "mpi/comm/split_type.hpp"

#include <strings.h>

#include <algorithm>

#include "base/error_of.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/comm/split.hpp"
#include "mpi/inquiry/process_sets.hpp"
#include "mpi/job/hosts.hpp"
#include "os/resources.hpp"

namespace ductile::mpi {
namespace {

/// A hash of the name of what ranks share. It is as unlikely to collide as a context id.
using Color = std::int64_t;
constexpr Color no_color = constant::undefined;

constexpr const char* resource_key = "mpi_hw_resource_type";

/// The host, and then the types of os::resource_types.
constexpr std::size_t levels = 1 + std::tuple_size_v<decltype(os::resource_types)>;
constexpr std::size_t host_level = 0;

Color color_from(ContextId hash) {
  return static_cast<Color>(number(hash) >> 1);
}

std::string name_of_level(std::size_t level) {
  return fmt::format("hwloc://{}", level == host_level ? "Machine" : os::resource_types[level - 1].name);
}

/// Programs also write hwloc's names in lower case, and without their provider.
std::optional<std::size_t> level_named(const std::string& name) {
  if (name == "mpi_shared_memory") {
    return host_level;
  }
  const std::string uri = name.find("://") == std::string::npos ? "hwloc://" + name : name;
  for (std::size_t level = 0; level < levels; ++level) {
    if (::strcasecmp(uri.c_str(), name_of_level(level).c_str()) == 0) {
      return level;
    }
  }
  return std::nullopt;
}

/// The colour of the one resource of that level to which the caller is confined, if there is one.
Color color_of_resource(const Comm& comm, std::size_t level) {
  const HostId host = current_host();
  // Connected jobs share the host of mpiexec, and each numbers its other hosts by itself.
  const std::uint64_t owner = host == home_host ? 0 : number(job_of(comm.local_member().address().process));
  const ContextId place = derive_context(derive_context(derive_context({}, owner), number(host)), level);
  if (level == host_level) {
    return color_from(place);
  }
  const auto instance = os::instance_confined_to(os::resource_types[level - 1]);
  return instance ? color_from(derive_context(place, *instance)) : no_color;
}

Color color_of_process_set(const Comm& comm, const std::string& name) {
  Members members;
  // A set that does not exist holds nobody.
  if (comm.provenance().session) {
    error_of([&] { members = messaging::Roster::of(describe_set(name).members); });
  }
  if (!members || !members->rank_of(comm.local_member().address())) {
    return no_color;
  }
  return color_from(derive_context({}, *members));
}

Color guided_color(const Comm& comm, int split_type, const Info* info) {
  if (const auto name = hint(info, resource_key)) {
    const auto level = level_named(*name);
    return level ? color_of_resource(comm, *level) : no_color;
  }
  const auto name = hint(info, "mpi_pset_name");
  return name && split_type == constant::comm_type_resource_guided ? color_of_process_set(comm, *name)
                                                                   : no_color;
}

/// For the split types of Open MPI that each name a resource.
Color color_of_named_type(const Comm& comm, int split_type) {
  constexpr std::pair<int, const char*> resources[] = {
      {constant::comm_type_hwthread, "PU"},     {constant::comm_type_core, "Core"},
      {constant::comm_type_l1cache, "Core"},    {constant::comm_type_l2cache, "L2Cache"},
      {constant::comm_type_l3cache, "L3Cache"}, {constant::comm_type_socket, "Package"},
      {constant::comm_type_numa, "NUMANode"},   {constant::comm_type_board, "Machine"},
      {constant::comm_type_host, "Machine"},
  };
  for (const auto& [type, resource] : resources) {
    if (type == split_type) {
      // Open MPI gives every rank a communicator, and puts those that are not bound together.
      const Color color = color_of_resource(comm, level_named(resource).value_or(host_level));
      return color != no_color ? color : color_of_resource(comm, host_level);
    }
  }
  return 0;
}

/// Collective, also for ranks that do not take part. It chooses the largest resource that not all ranks
/// share.
Color unguided_color(Comm& comm, bool takes_part, Info* info) {
  std::array<Color, levels> mine{};
  for (std::size_t level = 0; level < levels; ++level) {
    mine[level] = takes_part ? color_of_resource(comm, level) : no_color;
  }
  const GatheredValues all(comm, mine);
  for (std::size_t level = 0; level < levels; ++level) {
    const auto is_elsewhere = [&](const auto& other) {
      return other[host_level] != no_color && other[level] != mine[level];
    };
    if (mine[level] != no_color &&
        (std::ranges::any_of(all.local, is_elsewhere) || std::ranges::any_of(all.remote, is_elsewhere))) {
      if (info != nullptr && !info->is_predefined()) {
        info->set(resource_key, name_of_level(level));
      }
      return mine[level];
    }
  }
  return no_color;
}

}  // namespace

void comm_split_type(Comm& comm, int split_type, int key, Info* info, HandleOf<Comm>& newcomm) {
  // A rank that passes MPI_UNDEFINED cannot know what the others ask for, so every type takes the same steps.
  Color color = unguided_color(comm, split_type == constant::comm_type_hw_unguided, info);
  if (split_type == constant::comm_type_shared) {
    color = color_of_resource(comm, host_level);
  } else if (split_type == constant::comm_type_address_space) {
    color = number(comm.local_member().address().process);
  } else if (split_type == constant::comm_type_hw_guided ||
             split_type == constant::comm_type_resource_guided) {
    color = guided_color(comm, split_type, info);
  } else if (split_type >= constant::comm_type_hwthread) {
    color = color_of_named_type(comm, split_type);
  }
  const Ref<Comm> part = split(comm, color, key);
  if (part) {
    part->hints().update(info);
  }
  newcomm = publish(part);
}

}  // namespace ductile::mpi
