#pragma once

// A process hands its state to its agent through a memory file, the *staging file*, and goes on while the
// agent stores it. Saved libraries depend on the layout, so it is part of the link between rank and agent:
//
//   StagingHeader, padded | StagedBlock, in a page | its changed pages | StagedBlock ... | gap | tables
//
// The blocks form a ring, as large as the process's share of the memory. A process that has filled it waits
// for the agent. No block is split at the ring's end: it reaches into the gap.

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <span>

#include "image/format.hpp"
#include "os/clock.hpp"

namespace ductile::image {

/// A rank hears of a checkpoint through its link. Its *companions*, the other processes of its tree, get this
/// signal from the agent, with the agent's descriptor of their staging file as its value. A process that
/// cannot be saved ignores it.
inline constexpr int doorbell_signal = SIGURG;

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  bool operator==(const FileId&) const = default;
};

/// What standard input, output and error are.
using Streams = std::array<FileId, 3>;

/// What only the agent can see of the descriptors in a rank's process tree.
struct TreeFile {
  enum class Kind : std::uint32_t {
    /// Some process has that end of the pipe or socket `inode`.
    read_end,
    write_end,
    socket,
    /// This process shares the description of its descriptor `number` with another.
    shared,
  };

  Kind kind{};
  std::int32_t number = 0;
  /// For `shared`, FileDescription::number.
  std::int64_t inode = 0;
};

struct StagingHeader {
  static constexpr std::uint64_t size = 128 << 10;
  static constexpr const char* label = "ductile-staging";

  /// Of a rank, only a failure is noted here. `obstructed` is a failure that may pass.
  enum class Phase : std::uint32_t { called, parking, parked, captured, failed, obstructed };

  std::atomic<Phase> phase;
  std::array<char, 1024> failure;

  // The agent sets these before the process hears of the file.
  pid_t agent;
  /// The agent's descriptors of the SharedCheckpointState and of the PreviousBlocks.
  std::int32_t shared_state;
  std::int32_t previous_blocks;
  std::array<char, 108> agent_name;
  /// The process that has started the rank, and the streams that it has given it. Those are zeros if the rank
  /// had been started before its launcher.
  pid_t launcher;
  Streams streams;

  // These count pages. The process stays at most `most_ahead` ahead of the agent when it begins a block.
  // `most_ahead` sets the ring's size, so it must not change from the stage `writing` on.
  std::atomic<std::uint32_t> produced;
  std::atomic<std::uint32_t> consumed;
  std::atomic<std::uint32_t> most_ahead;
  /// Set by a process that waits for the agent.
  std::atomic<std::uint32_t> is_waiting;
  /// Not 0 once the tables follow the last block.
  std::atomic<std::uint64_t> tables_size;
  std::atomic<std::uint32_t> is_stored;

  /// Where kcmp is forbidden, the agent has a parked process flip O_NONBLOCK of this descriptor, and looks
  /// who else's follows. It is the number plus 1, and the process clears it.
  std::atomic<std::uint32_t> descriptor_to_flip;

  // The agent sets these before the stage `writing`.
  std::uint32_t has_relatives;
  std::uint32_t tree_file_count;
  std::array<TreeFile, 8000> tree_file_room;

  std::span<const TreeFile> tree_files() const { return {tree_file_room.data(), tree_file_count}; }

  /// The most changed pages that follow one StagedBlock.
  std::uint64_t largest_piece() const {
    return std::clamp<std::uint64_t>(most_ahead / 2, 32, pages_per_block);
  }
  std::uint64_t ring_pages() const { return most_ahead + 1 + largest_piece(); }
  std::uint64_t offset_of_block(std::uint32_t pages_before) const {
    return size + pages_before % ring_pages() * page;
  }
  std::uint64_t offset_of_tables() const {
    return size + (std::min<std::uint64_t>(produced, ring_pages()) + largest_piece()) * page;
  }
};
static_assert(sizeof(StagingHeader) <= StagingHeader::size);

/// Whether a file was modified so lately that a further change could leave it with the same time. Some file
/// systems count whole seconds, and others the ticks of the kernel's clock.
inline bool is_young(std::int64_t modified) {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  const std::int64_t age = now.tv_sec * os::second + now.tv_nsec - modified;
  return age > -os::second && age < (modified % os::second == 0 ? 2 * os::second : 50 * os::millisecond);
}

struct StagedBlock {
  /// As in a PageBlock.
  std::uint64_t start = 0;
  std::uint32_t owner = 0;
  /// Whether these are further pages of the block before. A process with a small share of the memory hands a
  /// block over in pieces.
  std::uint32_t is_continuation = 0;
  PageSet pages;
  /// As in a BlockKey.
  std::uint64_t owner_key = 0;
  /// The pages that follow. The others are as in the previous checkpoint.
  PageSet changed;
};

}  // namespace ductile::image
