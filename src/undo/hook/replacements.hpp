#pragma once

#include <span>

namespace ductile::undo::hook {

/// The type of every replaced function: six words hold its arguments, and one its result.
using Function = long(long, long, long, long, long, long);

/// A function of the C library, and what does its work once the hook is installed.
struct Replacement {
  const char* name;
  Function* function;
};

inline constexpr std::size_t most_replacements = 108;

/// The first replacement is that of `syscall`.
std::span<const Replacement> list_replacements();

/// Given this as a call's number, the replacement of `syscall` returns the address of the installed hook's
/// Controls.
inline constexpr long controls_query = 0x4475'6374'696c'65;

/// What the replacements need of the C library. Only the program calls them, so the library has been
/// relocated by then.
struct LibraryServices {
  int* (*errno_location)();
  int (*set_cancel_type)(int, int*);
  void (*test_cancel)();
  const void* controls;
};
LibraryServices& library_services();

}  // namespace ductile::undo::hook
