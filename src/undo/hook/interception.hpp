#pragma once

// Each function here makes one system call in the program's place, and returns the negated error number on
// failure. An empty result means that the call changes no file. It may then block, and the caller makes it.

#include <sys/types.h>

#include <optional>

#include "undo/hook/hook.hpp"
#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {

/// Finds a call's row in a table.
template <class Row, std::size_t count>
class CallIndex {
 public:
  explicit constexpr CallIndex(const Row (&rows)[count]) : rows_(rows) {
    for (std::uint8_t place = 0; const Row& row : rows) {
      places_[row.number] = ++place;
    }
  }

  /// Null if it has none.
  const Row* find(unsigned long number) const {
    return number < places_.size() && places_[number] != 0 ? &rows_[places_[number] - 1] : nullptr;
  }

 private:
  const Row* rows_;
  std::array<std::uint8_t, 512> places_{};
};

/// Its functions are null until the library has set them.
inline constinit PidTranslation pid_translation{};

/// For the calls that name a file by a descriptor.
std::optional<long> intercept_by_descriptor(const Call& call);
/// The same for `write` alone, whose cost counts most.
std::optional<long> intercept_write(const Call& call);

void log_shared_mappings();

bool takes_path(long number);
bool changes_by_path(long number);
/// Whether the hook has anything to do for the call, and whether the log would lack something without that.
bool is_file_call(long number);
bool may_change_file(long number);

/// For a call that does not come through the C library. If that concerns a file, this makes it, which may
/// block, puts the result in the place of its number, and returns true.
bool take_inline_call(Call& call);

/// For the calls that name a file by a path. `proceed` makes a call that changes nothing. If the run
/// directory has moved, it gets paths that lead to the new place.
long intercept_by_path(const Call& call, long (*proceed)(const Call&));

/// For execve and execveat: sees to it that the new program installs the hook too.
long execute_with_hook(const Call& call);
/// For such a call that starts the dynamic loader: the program which that is going to run, or null.
const char* find_program_of_loader(const Call& call);

}  // namespace ductile::undo::hook
