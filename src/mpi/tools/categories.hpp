#pragma once

#include "mpi/tools/control_variables.hpp"
#include "mpi/tools/event_types.hpp"
#include "mpi/tools/performance_variables.hpp"

namespace ductile::mpi {
namespace tools {

struct CategoryEntry {
  ItemDescription about;
};

inline std::span<const CategoryEntry> categories() {
  // In the order of Category. The first is within no other.
  static constexpr CategoryEntry entries[] = {
      {{"ductile", "All of Ductile.", Category{-1}}},
      {{"ductile_messages", "Messages, collectives and communicators.", Category::all}},
      {{"ductile_files", "MPI-IO.", Category::all}},
      {{"ductile_job", "Failures, changes of size, and checkpoints.", Category::all}},
  };
  return entries;
}

/// Stores the indices of the category's members as far as they fit, and returns their number.
template <class Entry>
int list_members(int category, std::span<const Entry> entries, std::span<int> indices = {}) {
  entry_at(categories(), category);
  int count = 0;
  for (int index = 0; index < std::ssize(entries); ++index) {
    if (entries[index].about.category == Category{category} && count++ < std::ssize(indices)) {
      indices[count - 1] = index;
    }
  }
  return count;
}

}  // namespace tools

inline void t_category_get_info(int index, char* name, int& name_length, char* text, int& text_length,
                                int& controls, int& counters, int& categories) {
  tools::entry_at(tools::categories(), index).about.tell(name, name_length, text, text_length);
  controls = list_members(index, tools::control_variables());
  counters = list_members(index, tools::performance_variables());
  categories = list_members(index, tools::categories());
}

inline void t_category_get_num_events(int index, int& count) {
  count = list_members(index, tools::event_types());
}

template <auto list>
void t_category_get_members(int index, int /*length*/, std::span<int> indices) {
  list_members(index, list(), indices);
}

inline void t_category_changed(int& stamp) {
  tools::require_initialized();
  stamp = 0;
}

}  // namespace ductile::mpi
