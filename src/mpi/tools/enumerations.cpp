#include "mpi/tools/enumerations.hpp"

#include <array>

#include "mpi/tools/catalogue.hpp"

namespace ductile::mpi {
namespace {

struct NamedItems {
  std::string_view name;
  std::array<std::string_view, 4> items;

  int size() const { return static_cast<int>(std::ranges::find(items, "") - items.begin()); }
};

/// In the order of tools::Enumeration.
constexpr std::array<NamedItems, 6> enumerations{{
    {"ductile_instruction_sets", {"portable", "avx2", "avx512", "sve"}},
    {"ductile_failure_elements", {"process"}},
    {"ductile_rollback_elements", {"epoch"}},
    {"ductile_resize_elements", {"processes_before", "processes_after"}},
    {"ductile_checkpoint_elements", {"checkpoint"}},
    {"ductile_aggregations", {"automatic", "true", "false"}},
}};

const NamedItems& enumeration_of(Token token) {
  tools::require_initialized();
  if (token == Token{} || number(token) > enumerations.size()) {
    fail(tools::code::invalid_handle, "enumtype is {:#x}, which is no enumeration", number(token));
  }
  return enumerations[number(token) - 1];
}

}  // namespace

int tools::item_count(Enumeration enumeration) {
  return enumeration_of(token_of(enumeration)).size();
}

void t_enum_get_info(Token enumeration, int& count, char* name, int& name_length) {
  const NamedItems& named = enumeration_of(enumeration);
  count = named.size();
  tools::tell_text(named.name, name, name_length);
}

void t_enum_get_item(Token enumeration, int index, int& value, char* name, int& name_length) {
  const NamedItems& named = enumeration_of(enumeration);
  if (index < 0 || index >= named.size()) {
    fail(tools::code::invalid_index, "index is {}, and {} has {} items", index, named.name, named.size());
  }
  value = index;
  tools::tell_text(named.items[index], name, name_length);
}

}  // namespace ductile::mpi
