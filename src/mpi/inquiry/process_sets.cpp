#include "mpi/inquiry/process_sets.hpp"

#include <strings.h>

#include "control/protocol/set_names.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

bool is_named(std::string_view name, const char* predefined) {
  return ::strcasecmp(std::string(name).c_str(), predefined) == 0;
}

/// Existing programs expect these spellings.
const char* as_word(bool value) {
  return value ? "True" : "False";
}

}  // namespace

std::string job_wide_name(std::string_view name) {
  if (is_named(name, world_set)) {
    return control::name_of(this_process().region().world().name);
  }
  return is_named(name, self_set) ? control::name_of(this_process().id()) : std::string(name);
}

control::Description describe_set(std::string_view name) {
  if (!is_named(name, world_set) && !is_named(name, self_set)) {
    return std::get<control::Description>(inquire({.question = control::Describe{std::string(name)}}));
  }
  runtime::Process& process = this_process();
  const control::Arrival arrival = process.welcome().arrival;
  return {
      .members = is_named(name, self_set) ? ProcessSet::only(process.id()) : process.region().world().members,
      .alias = job_wide_name(name),
      .is_dynamic = arrival == control::Arrival::added || arrival == control::Arrival::spawned};
}

Info::Entries info_of(const control::Description& set) {
  const auto rank = set.members.index_of(this_process().id());
  Info::Entries entries{
      {"mpi_size", std::to_string(set.members.size())}, {"mpi_alias", set.alias},
      {"mpi_dynamic", as_word(set.is_dynamic)},         {"mpi_dyn", as_word(set.is_dynamic)},
      {"mpi_included", as_word(rank.has_value())},      {"mpi_primary", as_word(rank == 0U)}};
  if (set.version != 0) {
    entries.emplace_back("mpi_version", std::to_string(set.version));
  }
  return entries;
}

}  // namespace ductile::mpi
