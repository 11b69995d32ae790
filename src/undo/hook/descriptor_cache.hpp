#pragma once

// What the hook remembers of each descriptor, so that most writes need no further system call.

#include <atomic>
#include <cstdint>

namespace ductile::undo::hook {

struct alignas(8) DescriptorInfo {
  enum Kind : std::uint32_t { unknown, not_a_file, file, file_for_appending };

  /// HookTable::generation at the time when `tracked` was looked up.
  std::uint32_t generation;
  Kind kind : 2;
  /// The offset of the file's TrackedFile in the table, or 0 if the file is not logged.
  std::uint32_t tracked : 30;
};

/// Where a descriptor's latest append has ended. Only a seek can move the descriptor back from there, so the
/// next few appends need not ask the kernel. Threads that race on the cursor may spoil it, and it then
/// matches no run's end.
struct AppendCursor {
  static constexpr std::uint32_t most_uses = 31;

  std::atomic<std::uint64_t> position;
  std::atomic<std::uint32_t> seeks;
  std::atomic<std::uint32_t> uses_left;
};

/// Sets up the cache's memory, or empties it. Returns whether that has worked.
bool reset_descriptor_cache();

/// Asks the kernel if the descriptor is not in the cache yet.
DescriptorInfo descriptor_info(int descriptor);
void remember(unsigned descriptor, DescriptorInfo info);
/// Null for a descriptor whose number is too high to have a cursor.
AppendCursor* cursor_of(unsigned descriptor);

/// Forgets descriptors that may have come to mean other files.
void forget_range(unsigned first, unsigned last);
void forget_descriptor(long descriptor);

}  // namespace ductile::undo::hook
