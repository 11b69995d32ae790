#pragma once

// Copies between the private memory of two processes of one host.

#include <sys/types.h>
#include <sys/uio.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/shared_memory.hpp"

namespace ductile::transport::shm {

/// False if the user has said so, and under memcheck, which cannot see what another process writes.
bool is_direct_copy_wanted();

/// Says where a process's buffer is. It stays true across a checkpoint.
struct RemoteBuffer {
  RemoteBuffer operator+(Bytes offset) const {
    return {address + offset, heap_place + (is_in_heap() ? offset : 0)};
  }
  bool is_in_heap() const { return heap_place != 0; }

  /// Zero for a buffer that others must not reach.
  std::uintptr_t address = 0;
  /// One more than its offset in the file of the process's SharedHeap, or zero if it is not in that.
  Bytes heap_place = 0;
};

/// What a process publishes in the arena, so that its peers can reach its memory.
struct MemoryCard {
  /// Zero until the guard page is known.
  std::atomic<pid_t> pid;
  /// The SharedHeap's file. The id is zero until the descriptor is known.
  std::atomic<int> heap_descriptor;
  std::atomic<std::uint64_t> heap_id;
  /// A page at a random address. Each system call touches it first, and so copies nothing if the pid means
  /// another process: after a death, or in another namespace.
  std::uintptr_t guard_page;
};

/// Opens this process's memory to its peers, during one attachment. Any thread may use it.
class OwnMemory : Pinned {
 public:
  explicit OwnMemory(MemoryCard& card) : card_(card) {}
  ~OwnMemory();

  /// Names the process whose descendants Yama should let into this one's memory (PR_SET_PTRACER).
  void set_launcher(pid_t launcher) { launcher_ = launcher; }
  /// Publishes the card, unless that has been done.
  void publish();
  RemoteBuffer expose(std::span<const std::byte> buffer);

 private:
  MemoryCard& card_;
  std::optional<pid_t> launcher_;
  std::once_flag is_published_;
  void* guard_page_ = nullptr;
};

/// Reaches another process's memory: by loads and stores where that is this process's or in a SharedHeap, and
/// else by process_vm_readv and process_vm_writev. One thread uses it at a time.
class PeerMemory {
 public:
  PeerMemory(const MemoryCard& card, bool is_own_process) : card_(card), is_own_process_(is_own_process) {}

  /// Whether a copy is worth trying. The first call tries the system call, which a container may refuse.
  bool can_reach(RemoteBuffer buffer, Bytes size);
  /// These fail if the peer has died, or if the kernel cannot copy either buffer, as with a device's memory.
  bool try_read(RemoteBuffer from, std::span<std::byte> to);
  bool try_write(std::span<const std::byte> from, RemoteBuffer to);

  /// Whether any thread of the peer's may still be running.
  bool may_be_running() const;

 private:
  /// The buffer in this process's address space, or null.
  std::byte* view_of(RemoteBuffer buffer, Bytes size);
  bool try_call(decltype(&::process_vm_readv) call, std::span<const std::byte> local,
                RemoteBuffer remote) const;
  bool allows_calls();

  const MemoryCard& card_;
  bool is_own_process_;
  std::optional<bool> allows_calls_;
  os::Mapping heap_;
  Bytes mapped_size_ = 0;
  bool is_heap_refused_ = false;
};

}  // namespace ductile::transport::shm
