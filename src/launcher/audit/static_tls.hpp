#pragma once

// With any audit module, glibc sizes the static thread-local block before it has seen the program's
// libraries. Those that need a part of it, such as jemalloc and the sanitizers' runtimes, must fit into a
// reserve.

#include <link.h>

#include <cstddef>

namespace ductile::launcher {

inline constexpr const char* static_tls_tunable = "glibc.rtld.optional_static_tls=";
/// The block comes out of each thread's stack, so the usual reserve stays well below the smallest stack.
inline constexpr std::size_t usual_static_tls = 6144;

/// Called for each library that the program starts with, before any code of theirs has run. If the reserve
/// has become too small, it executes the program again with a larger one.
void make_room_for_static_tls(const link_map& library, char** arguments, char** environment);

}  // namespace ductile::launcher
