#pragma once

// What the lists of variables, events and categories share. They are constant, so an index is valid for ever.

#include <algorithm>
#include <span>
#include <string_view>

#include "base/error.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/constants.hpp"

namespace ductile::mpi {
namespace tools {

/// The tool interface's return codes, numbered as in the standard ABI.
namespace code {
inline constexpr ErrorClass not_initialized{1003};
inline constexpr ErrorClass invalid{1006};
inline constexpr ErrorClass invalid_index{1007};
inline constexpr ErrorClass invalid_session{1009};
inline constexpr ErrorClass invalid_handle{1010};
inline constexpr ErrorClass invalid_name{1011};
inline constexpr ErrorClass cvar_set_never{1015};
inline constexpr ErrorClass pvar_no_write{1016};
inline constexpr ErrorClass pvar_no_startstop{1017};
}  // namespace code

enum class Category { all, messages, files, job };

/// Gives the program a string. It may pass no buffer, or no room, to learn the length.
inline void tell_text(std::string_view text, char* buffer, int& length) {
  if (buffer != nullptr && length > 0) {
    copy_text(text, buffer, length);
  }
  length = static_cast<int>(text.size()) + 1;
}

struct ItemDescription {
  void tell(char* name_buffer, int& name_length, char* text_buffer, int& text_length) const {
    tell_text(name, name_buffer, name_length);
    tell_text(text, text_buffer, text_length);
  }

  std::string_view name;
  std::string_view text;
  /// For a category, the one that holds it.
  Category category;
  int verbosity = constant::t_verbosity_user_basic;
};

/// Fails unless MPI_T_init_thread has been called more often than MPI_T_finalize.
void require_initialized();

template <class Entry>
const Entry& entry_at(std::span<const Entry> entries, int index) {
  require_initialized();
  if (index < 0 || index >= std::ssize(entries)) {
    fail(code::invalid_index, "the index is {}, and must be from 0 to {}", index, entries.size() - 1);
  }
  return entries[index];
}

template <class Entry>
int index_of(std::span<const Entry> entries, std::string_view name) {
  require_initialized();
  const auto found =
      std::ranges::find_if(entries, [&](const Entry& entry) { return entry.about.name == name; });
  if (found == entries.end()) {
    fail(code::invalid_name, "name is \"{}\", which is not known", name);
  }
  return static_cast<int>(found - entries.begin());
}

}  // namespace tools

// The calls that every list has. `list` is the function that gives it.

template <auto list>
void t_get_num(int& count) {
  tools::require_initialized();
  count = static_cast<int>(list().size());
}

template <auto list>
void t_get_index(std::string_view name, int& index) {
  index = tools::index_of(list(), name);
}

}  // namespace ductile::mpi
