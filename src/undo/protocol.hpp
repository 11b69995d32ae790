#pragma once

// How the hook in a job's process talks to the recorder of its host. A restored rank runs the hook that it
// was saved with, so this is part of the link between rank and launcher.
//
// Before a process changes a file in a way that the log does not cover yet, its hook connects, sends one
// Request and waits for the Reply. The HookTable tells the hook what is covered.

#include <linux/limits.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace ductile::undo {

/// Names the recorder's socket. A process that starts with this variable installs the hook.
inline constexpr const char* recorder_variable = "DUCTILE_RECORDER";
/// The name of the recorder's socket is the agent's with this suffix.
inline constexpr const char* recorder_suffix = "/undo";

/// Old bytes are saved in multiples of this.
inline constexpr std::uint64_t granule = 64 << 10;
/// A size that reaches beyond any file's end.
inline constexpr std::uint64_t to_the_end = std::uint64_t{1} << 62;

/// A file that the job has changed since the latest checkpoint.
struct TrackedFile {
  /// The size before the first change. Nothing beyond it needs saving.
  std::uint64_t old_size;
  /// The offset in the table of the bits that tell which granules are saved, or 0 if the hook must always
  /// ask.
  std::uint64_t saved_granules;
  /// 0 while the job has only appended. The job's bytes are then counted, to tell them from another writer's.
  std::atomic<std::uint64_t> is_reshaped;
  std::atomic<std::uint64_t> appended;
  /// Where the latest unbroken run of this host's appends ends.
  std::atomic<std::uint64_t> run_end;
  /// How many of the next appends are reported even if they continue that run.
  std::atomic<std::int64_t> appends_to_report;

  /// The low bits count the changes under way, and the middle ones all changes. The recorder sets the top bit
  /// when it has logged the file as idle, and a hook must then ask before the next change.
  std::atomic<std::uint64_t> activity;
  static constexpr std::uint64_t change_under_way = 1;
  static constexpr std::uint64_t change_begun = 1 << 20;
  static constexpr std::uint64_t idle_bit = std::uint64_t{1} << 63;
};

/// The start of a memory file that the recorder, the agent and all hooks of a host share.
struct HookTable {
  static constexpr std::uint64_t size = 16 << 20;

  /// Changes with each checkpoint, which frees all TrackedFiles. It is 0 while nothing is logged.
  std::atomic<std::uint32_t> generation;
  /// Set when a hook could not reach the recorder, and has let a change through.
  std::atomic<std::uint32_t> has_missed_change;
  /// No file may change after this time on CLOCK_MONOTONIC, since the job may have given the host up.
  std::atomic<std::int64_t> lease_end;
  /// How many hooks have asked about a change, and have yet to make it.
  std::atomic<std::uint32_t> announced_changes;
  /// Rises after each seek in a file that is open for writing, in any of the host's processes.
  alignas(64) std::atomic<std::uint32_t> seeks;
  /// The module that brings the hook into the programs that a process starts.
  alignas(64) std::array<char, PATH_MAX> audit_module;
  /// For a run directory that has moved: its path, then the paths that it has had. A zero byte ends each, and
  /// an empty one ends the list.
  std::array<char, std::size_t{4} * PATH_MAX> roots;

  template <class Item>
  Item& at(std::uint64_t offset) {
    return *reinterpret_cast<Item*>(reinterpret_cast<char*>(this) + offset);
  }
};

struct Request {
  enum class Kind : std::uint32_t {
    /// The reply encloses the table.
    attach,

    // The kinds up to `count_kept_links` enclose the file. For a write, `offset` is where the bytes go. A
    // write of no bytes only asks for the TrackedFile.
    write,
    /// A write at the descriptor's position, which is an append if that is the file's end.
    write_at_position,
    /// The range has been appended, and either does not continue the host's latest run, or is one of the
    /// `appends_to_report`. The first name holds `head_size` of its first bytes.
    appended,
    /// The range is to be mapped shared.
    map_file,
    /// The file is to get `offset` as its size.
    resize,
    /// The file's attributes or times are to change, or it is to get another name.
    touch,
    /// The file is about to be executed.
    execute,
    /// Asks how many of the file's hard links are the log's.
    count_kept_links,

    // The kinds up to `rename` enclose the directory of each name. With this kind, a name is to be made or
    // removed.
    change_name,
    /// A file is to be created under the name, or where the name leads if it is a symbolic link.
    create,
    rename,

    /// The mapping at the address `offset` is to have `size` bytes. The address 0 means all mappings as they
    /// are.
    map,
    /// The file is about to be changed, and its TrackedFile has the idle bit. The request encloses the file.
    resume,
    /// The process has set up a queue of io_uring or of Linux's asynchronous I/O.
    set_up_queue,
    /// The process has code whose changes the hook does not see. The first name is that of its file.
    run_unseen_code,
    /// The process has memory in which code may appear at any time. The request encloses its file `mem`.
    watch_code,
  };

  Kind kind;
  std::uint32_t head_size;
  std::uint64_t offset;
  std::uint64_t size;
  std::array<std::array<char, NAME_MAX + 1>, 2> names;
};

struct Reply {
  /// The errno with which the call must fail, or 0.
  std::int32_t error;
  std::uint32_t generation;
  /// Where in the table the TrackedFile is, or 0 for a file that is not logged. For `map` it is the number
  /// of shared mappings of files, for `count_kept_links` the answer, and for `execute` whether the file is
  /// the dynamic loader.
  std::uint32_t file;
};

}  // namespace ductile::undo
