#include "mpi/tools/categories.hpp"

#include "mpi/tools/control_variables.hpp"
#include "mpi/tools/event_types.hpp"
#include "mpi/tools/performance_variables.hpp"

namespace ductile::mpi {
namespace {

using tools::Category;

struct CategoryEntry {
  tools::ItemDescription about;
};

/// In the order of Category. The first is within no other.
constexpr CategoryEntry category_entries[] = {
    {{"ductile", "All of Ductile.", Category{-1}}},
    {{"ductile_messages", "Messages, collectives and communicators.", Category::all}},
    {{"ductile_files", "MPI-IO.", Category::all}},
    {{"ductile_job", "Failures, changes of size, and checkpoints.", Category::all}},
};

constexpr std::span<const CategoryEntry> all_categories = category_entries;

/// Stores the indices of the category's members as far as they fit, and returns their number.
template <class Entry>
int list_members(int category, std::span<const Entry> entries, std::span<int> indices = {}) {
  tools::entry_at(all_categories, category);
  int count = 0;
  for (int index = 0; index < std::ssize(entries); ++index) {
    if (entries[index].about.category == Category{category} && count++ < std::ssize(indices)) {
      indices[count - 1] = index;
    }
  }
  return count;
}

}  // namespace

void t_category_get_num(int& count) {
  count = tools::count_of(all_categories);
}

void t_category_get_index(std::string_view name, int& index) {
  index = tools::index_of(all_categories, name);
}

void t_category_get_info(int index, char* name, int& name_length, char* text, int& text_length, int& controls,
                         int& counters, int& categories) {
  tools::entry_at(all_categories, index).about.tell(name, name_length, text, text_length);
  controls = list_members(index, tools::control_variables());
  counters = list_members(index, tools::performance_variables());
  categories = list_members(index, all_categories);
}

void t_category_get_num_events(int index, int& count) {
  count = list_members(index, tools::event_types());
}

void t_category_get_cvars(int index, int /*length*/, std::span<int> indices) {
  list_members(index, tools::control_variables(), indices);
}

void t_category_get_pvars(int index, int /*length*/, std::span<int> indices) {
  list_members(index, tools::performance_variables(), indices);
}

void t_category_get_events(int index, int /*length*/, std::span<int> indices) {
  list_members(index, tools::event_types(), indices);
}

void t_category_get_categories(int index, int /*length*/, std::span<int> indices) {
  list_members(index, all_categories, indices);
}

void t_category_changed(int& stamp) {
  tools::require_initialized();
  stamp = 0;
}

}  // namespace ductile::mpi
