#pragma once

// Finds out when a thread can leave a computation by a longjmp, as an asynchronous rollback does, without
// leaving a library half-way through its work.

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"

namespace ductile::os {

/// Where the code of a loaded program or library is.
struct CodeRange {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  bool contains(std::uintptr_t address) const { return address >= start && address < end; }
};

/// The program or library that holds `code`. The range is empty for code that belongs to no file.
CodeRange object_holding(const void* code);
/// The libraries whose file names start with one of these.
std::vector<CodeRange> objects_named(std::initializer_list<std::string_view> prefixes);

/// Where a call keeps its return address, and what must be stored there to divert it.
struct ReturnSlot {
  explicit operator bool() const { return place != nullptr; }

  std::uintptr_t* place = nullptr;
  std::uintptr_t diversion = 0;
};

struct StackInspection {
  /// Whether all frames are safe to leave.
  bool is_clear = false;
  /// If not, that of the outermost unsafe call. It is empty if that is not known.
  ReturnSlot return_slot;
};

/// Asks `is_safe` about each of the caller's frames, up to the one that holds the address `limit`. With
/// `from_signal` it starts at the frame that the signal has interrupted, and may be called in a handler if
/// `is_safe` may.
StackInspection inspect_stack(const void* limit, bool from_signal,
                              FunctionRef<bool(std::uintptr_t code)> is_safe);

/// A thread must call this before it inspects its stack from a signal handler. The unwinder sets itself up
/// under a lock at its first use, and a handler that interrupted that would wait for ever.
void prepare_to_inspect_from_signals();

/// Makes the call whose return address is in `return_slot` run `escape` when it returns or throws. `escape`
/// must not return.
void divert_return(ReturnSlot return_slot, void (*escape)());

}  // namespace ductile::os
