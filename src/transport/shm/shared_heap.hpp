#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/shared_memory.hpp"

namespace ductile::transport::shm {

/// The process's memory that its peers on the host can map, for MPI_Alloc_mem. Each block is a part of one
/// memory file. The blocks are logical state, and a checkpoint saves them like any memory; a peer's mapping
/// of them is attached state. Any thread may use it.
///
/// The program may treat a block's pages as it would malloc's. A forked child gets a private copy of each
/// block. Pages over which the program has mapped something else are no longer found in the file.
class SharedHeap : Pinned {
 public:
  struct Place {
    std::uint64_t heap_id;
    int descriptor;
    Bytes offset;
  };

  static SharedHeap& instance();
  static std::string label_of(std::uint64_t heap_id);

  /// Null if the system refuses, or if there are many blocks already. The alignment is a power of two.
  void* try_allocate(Bytes size, Bytes alignment);
  /// Returns false if that is not the start of a block.
  bool try_free(void* start);

  /// Where a buffer lies in the file, if it is within one block whose pages are still the file's.
  std::optional<Place> find(std::span<const std::byte> buffer);

 private:
  struct Block {
    /// Two more pages are mapped behind each block. The program does not own them, so whatever is in one
    /// mapping with them is still a part of the file.
    static Bytes tail_size() { return 2 * os::page_size(); }

    bool is_intact() const { return os::is_one_mapping({mapping.data(), size + os::page_size()}); }

    os::Mapping mapping;
    Bytes offset = 0;
    Bytes size = 0;
  };

  std::optional<Block> take_spare(Bytes size, Bytes alignment);
  Block add_block(Bytes size, Bytes alignment);
  void release(const Block& block);

  void begin_fork();
  void wait_for_child();
  void copy_in_child();
  bool try_make_private(std::span<std::byte> pages, Bytes offset) const;
  bool try_make_all_private() const;

  std::mutex mutex_;
  std::atomic<bool> is_used_{false};
  std::uint64_t id_ = 0;
  os::Descriptor file_;
  std::map<const std::byte*, Block> blocks_;
  /// Freed blocks that keep their pages, the oldest first. New pages cost far more than a message does.
  std::vector<Block> spares_;
  /// The size of each part of the file that a block or a spare has, by its offset.
  std::map<Bytes, Bytes> parts_;
  /// A forked child closes this pipe once it has copied the blocks. The parent waits for that, so that none
  /// of its later writes reaches the copies.
  std::array<os::Descriptor, 2> fork_pipe_;
  /// In a forked child, whose blocks are no longer in the file.
  bool is_private_ = false;
};

}  // namespace ductile::transport::shm
