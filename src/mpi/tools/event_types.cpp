#include "mpi/tools/event_types.hpp"

#include <limits>

#include "mpi/info/info.hpp"
#include "mpi/object/handles.hpp"
#include "os/clock.hpp"

namespace ductile::mpi {
namespace {

using tools::Category;
using tools::Enumeration;
using tools::EventType;

constexpr EventType types_of_events[] = {
    {{"ductile_failure", "A process of the job has failed.", Category::job}, Enumeration::failure},
    {{"ductile_rollback", "The job rolls back to its Reinit region, in a new epoch.", Category::job},
     Enumeration::rollback},
    {{"ductile_resize", "The job has gained or given up processes.", Category::job}, Enumeration::resize},
    {{"ductile_checkpoint", "A checkpoint has been written, and the job goes on.", Category::job},
     Enumeration::checkpoint},
    {{"ductile_restart", "This process has come back from a checkpoint.", Category::job},
     Enumeration::checkpoint},
};

constexpr tools::ItemDescription sources_of_events[] = {
    {"ductile_job", "What the job's controller tells this process, on the clock of MPI_Wtime.",
     Category::job},
};

}  // namespace

std::span<const tools::ItemDescription> tools::event_sources() {
  return sources_of_events;
}

std::span<const EventType> tools::event_types() {
  return types_of_events;
}

void t_source_get_info(int index, char* name, int& name_length, char* text, int& text_length, int& ordering,
                       Count& ticks_per_second, Count& max_ticks, HandleOf<Info>& info) {
  const auto& source = tools::entry_at(tools::event_sources(), index);
  source.tell(name, name_length, text, text_length);
  ordering = constant::t_source_ordered;
  ticks_per_second = os::second;
  max_ticks = std::numeric_limits<os::Nanoseconds>::max();
  info = publish(make_ref<Info>());
}

void t_source_get_timestamp(int index, Count& timestamp) {
  tools::entry_at(tools::event_sources(), index);
  timestamp = os::now();
}

void t_event_get_info(int index, char* name, int& name_length, int& verbosity, HandleArray<Datatype> types,
                      Displacement* displacements, int& elements, Token& enumeration, HandleOf<Info>& info,
                      char* text, int& text_length, int& binding) {
  const EventType& type = tools::entry_at(tools::event_types(), index);
  type.about.tell(name, name_length, text, text_length);
  const int room = std::exchange(elements, item_count(type.elements));
  for (int element = 0; element < std::min(room, elements); ++element) {
    if (!types.is_null()) {
      types.set(element, {constant::int_});
    }
    if (displacements != nullptr) {
      displacements[element] = element * Displacement{sizeof(int)};
    }
  }
  verbosity = type.about.verbosity;
  enumeration = token_of(type.elements);
  binding = constant::t_bind_no_object;
  info = publish(make_ref<Info>());
}

}  // namespace ductile::mpi
