#pragma once

#include "mpi/binding/arrays.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/enumerations.hpp"

namespace ductile::mpi {

namespace tools {

/// Its elements are `int`s, one for each item of the enumeration.
struct EventType {
  ItemDescription about;
  Enumeration elements;
};

/// In the order of runtime::JobEvent::Kind.
std::span<const EventType> event_types();

/// All events have one source.
inline constexpr int job_source = 0;
std::span<const ItemDescription> event_sources();

}  // namespace tools

void t_source_get_info(int index, char* name, int& name_length, char* text, int& text_length, int& ordering,
                       Count& ticks_per_second, Count& max_ticks, HandleOf<Info>& info);
void t_source_get_timestamp(int index, Count& timestamp);
void t_event_get_info(int index, char* name, int& name_length, int& verbosity, HandleArray<Datatype> types,
                      Displacement* displacements, int& elements, Token& enumeration, HandleOf<Info>& info,
                      char* text, int& text_length, int& binding);

}  // namespace ductile::mpi
