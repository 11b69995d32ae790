#pragma once

// Each function here makes one system call in the program's place, and returns the negated error number on
// failure. An empty result means that the call changes no file. It may then block, and the caller makes it.

#include <sys/types.h>

#include <optional>

#include "undo/hook/hook.hpp"
#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {

/// Its functions are null until the library has set them.
inline constinit PidTranslation pid_translation{};

/// For the calls that name a file by a descriptor.
std::optional<long> intercept_by_descriptor(const Call& call);
/// The same for `write` alone, whose cost counts most.
std::optional<long> intercept_write(const Call& call);

void log_shared_mappings();

bool takes_path(long number);
/// Whether `intercept_inline_call` has anything to do for the call.
bool is_file_call(long number);
/// For a call that does not come through the C library. It may block.
long intercept_inline_call(const Call& call);

/// For the calls that name a file by a path. `proceed` makes a call that changes nothing. If the run
/// directory has moved, it gets paths that lead to the new place.
long intercept_by_path(const Call& call, long (*proceed)(const Call&));

/// For execve and execveat: sees to it that the new program installs the hook too.
long execute_with_hook(const Call& call);

}  // namespace ductile::undo::hook
