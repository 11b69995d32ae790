#pragma once

// What the hook remembers of each descriptor, so that most writes need no further system call.

#include <atomic>
#include <cstdint>

namespace ductile::undo::hook {

struct alignas(8) DescriptorInfo {
  enum Kind : std::uint32_t { unknown, not_a_file, file, file_for_appending };

  /// That of the table when `tracked` was looked up.
  std::uint32_t generation;
  Kind kind : 2;
  /// As Reply::file.
  std::uint32_t tracked : 30;
};

/// Where a descriptor's latest append has ended. Only a seek can bring it back from there, so the next few
/// need not ask the kernel. Threads that race on it may spoil it, and it then matches no run's end.
struct AppendCursor {
  static constexpr std::uint32_t most_uses = 31;

  std::atomic<std::uint64_t> position;
  std::atomic<std::uint32_t> seeks;
  std::atomic<std::uint32_t> uses_left;
};

/// Sets up the memory for the cache, or empties it. It says whether that has worked.
bool reset_descriptor_cache();

/// Asks the kernel if nothing is known yet.
DescriptorInfo descriptor_info(int descriptor);
void remember(unsigned descriptor, DescriptorInfo info);
/// Null for a high descriptor.
AppendCursor* cursor_of(unsigned descriptor);

/// These descriptors have come to mean other files.
void forget_range(unsigned first, unsigned last);
void forget_descriptor(long descriptor);

}  // namespace ductile::undo::hook
