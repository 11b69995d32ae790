#pragma once

// Some code makes its system calls without the C library, as Rust's rustix and liburing do. The hook looks
// for such calls in each loaded object, and gives detours to those that may concern files. A further copy of
// the C library, as `dlmopen` loads, is such an object too.

#include <link.h>

#include <cstdint>

namespace ductile::undo::hook {

/// Whether a thread is going to go on at an address from `start` up to `end`.
using ParkedThreadTest = bool (*)(std::uint64_t start, std::uint64_t end);

/// For a library whose code has not run yet.
void divert_inline_calls(const link_map& object);
/// As a process starts: for the program, and the libraries that were loaded before this one.
void divert_inline_calls_before(const link_map& object, char** environment);
/// For a process that has been running, while its other threads are parked.
void divert_all_inline_calls(ParkedThreadTest is_parked_within);

/// Tells the recorder if the process has code whose changes the hook does not see.
void report_unseen_code();

}  // namespace ductile::undo::hook
