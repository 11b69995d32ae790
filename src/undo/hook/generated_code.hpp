#pragma once

// Code that a program generates or maps as it runs has no unwinding tables, and may change, so it gets no
// detours. If it has a call that looks like a change, the program counts as one that the hook cannot follow.
// The hook searches such code as it becomes executable. Where it can be written at any time, the recorder
// searches it again and again.

#include "undo/hook/kernel.hpp"
#include "undo/hook/memory_map.hpp"

namespace ductile::undo::hook {

/// For `mmap`, `mprotect` and `pkey_mprotect` with PROT_EXEC, once they have succeeded.
void follow_new_code(const Call& call, long result);

/// For a process that has been running without the hook.
void search_all_generated_code();

/// Whether code may appear in the mapping with no system call.
inline bool holds_changeable_code(const MappedRange& mapping) {
  return mapping.is_executable() && (mapping.is_shared() || (mapping.is_writable() && mapping.inode == 0));
}

/// Tells the recorder if the process has such a mapping.
void report_changeable_code();

}  // namespace ductile::undo::hook
