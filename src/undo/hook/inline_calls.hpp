#pragma once

// Some code makes its system calls without the C library, as Rust's rustix and liburing do. The hook looks
// for such calls in each loaded object, and gives detours to those that may concern files. A further copy of
// the C library, as `dlmopen` loads, is such an object too.

#include <link.h>

#include <cstdint>

#include "base/function_ref.hpp"

namespace ductile::undo::hook {

/// Has each parked thread go on at the address that the function gives for its next instruction.
using ThreadMover = void (*)(FunctionRef<std::uint64_t(std::uint64_t)> new_address);

/// For a library whose code has not run yet.
void divert_inline_calls(const link_map& object);
/// As a process starts: for the program, and the libraries that were loaded before this one.
void divert_inline_calls_before(const link_map& object, char** environment);
/// For a process that has been running, while its other threads are parked.
void divert_all_inline_calls(ThreadMover move_threads);

/// Notes that the file, or the program if the path is "/proc/self/exe", has code whose changes the hook does
/// not see.
void note_unseen_code(const char* path);
/// Tells the recorder if the process has such code.
void report_unseen_code();

}  // namespace ductile::undo::hook
