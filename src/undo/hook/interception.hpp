#pragma once

// Each of these makes one system call in the program's place, and returns the negated error number on
// failure. They return nothing if the call changes no file. It may then block, and the caller makes it.

#include <sys/types.h>

#include <optional>

#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {

/// For the calls that go by a descriptor.
std::optional<long> intercept_by_descriptor(const Call& call);

void log_shared_mappings();

bool takes_path(long number);
void translate_pids(pid_t (*present_pid)(pid_t));

/// For the calls that go by a path. If the run directory has moved, `proceed` gets paths that lead to its new
/// place. That function makes a call that changes nothing.
long intercept_by_path(const Call& call, long (*proceed)(const Call&));

/// For execve and execveat: sees to it that the new program installs the hook too.
long execute_with_hook(const Call& call);

}  // namespace ductile::undo::hook
