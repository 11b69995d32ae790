#include "transport/shm/peer_memory.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "base/copy_bytes.hpp"
#include "base/error_of.hpp"
#include "base/variables.hpp"
#include "os/other_process.hpp"
#include "os/random.hpp"
#include "os/real_pid.hpp"
#include "transport/shm/shared_heap.hpp"

namespace ductile::transport::shm {

bool is_direct_copy_wanted() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return variables::no_direct_copy.value() == nullptr &&
         (preloaded == nullptr || std::strstr(preloaded, "vgpreload_memcheck") == nullptr);
}

OwnMemory::~OwnMemory() {
  if (guard_page_ != nullptr) {
    ::munmap(guard_page_, os::page_size());
  }
}

void OwnMemory::publish() {
  std::call_once(is_published_, [this] {
    // Linux itself places nothing between 32 and 64 TiB.
    constexpr std::uintptr_t lowest = std::uintptr_t{1} << 45;
    void* wanted =
        reinterpret_cast<void*>(lowest + os::random_number() % lowest / os::page_size() * os::page_size());
    void* page = is_direct_copy_wanted() ? ::mmap(wanted, os::page_size(), PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                         : MAP_FAILED;
    if (page == MAP_FAILED) {
      return;
    }
    if (launcher_) {
      ::prctl(PR_SET_PTRACER, *launcher_);
    }
    guard_page_ = page;
    card_.guard_page = reinterpret_cast<std::uintptr_t>(page);
    card_.pid = os::real_pid();
  });
}

RemoteBuffer OwnMemory::expose(std::span<const std::byte> buffer) {
  publish();
  if (guard_page_ == nullptr) {
    return {};
  }
  const auto place = SharedHeap::instance().find(buffer);
  if (place && card_.heap_id == 0) {
    card_.heap_descriptor = place->descriptor;
    card_.heap_id = place->heap_id;
  }
  return {reinterpret_cast<std::uintptr_t>(buffer.data()), place ? place->offset + 1 : 0};
}

bool PeerMemory::can_reach(RemoteBuffer buffer, Bytes size) {
  return buffer.address != 0 && (view_of(buffer, size) != nullptr || allows_calls());
}

bool PeerMemory::try_read(RemoteBuffer from, std::span<std::byte> to) {
  if (const std::byte* view = view_of(from, to.size())) {
    copy_bytes(to.data(), view, to.size());
    return true;
  }
  return allows_calls() && try_call(::process_vm_readv, to, from);
}

bool PeerMemory::try_write(std::span<const std::byte> from, RemoteBuffer to) {
  if (std::byte* view = view_of(to, from.size())) {
    copy_bytes(view, from.data(), from.size());
    return true;
  }
  return allows_calls() && try_call(::process_vm_writev, from, to);
}

bool PeerMemory::may_be_running() const {
  return os::has_running_thread(card_.pid);
}

std::byte* PeerMemory::view_of(RemoteBuffer buffer, Bytes size) {
  if (is_own_process_) {
    return reinterpret_cast<std::byte*>(buffer.address);
  }
  if (!buffer.is_in_heap() || is_heap_refused_ || card_.heap_id == 0) {
    return nullptr;
  }
  if (const Bytes end = buffer.heap_place - 1 + size; end > mapped_size_) {
    const os::Descriptor file =
        os::open_memory_file_of(card_.pid, card_.heap_descriptor, SharedHeap::label_of(card_.heap_id));
    mapped_size_ = std::bit_ceil(end);
    heap_ = {};
    is_heap_refused_ = !file || error_of([&] { heap_ = os::Mapping(file, 0, mapped_size_); });
  }
  return is_heap_refused_ ? nullptr : heap_.data() + buffer.heap_place - 1;
}

bool PeerMemory::allows_calls() {
  if (!allows_calls_ && card_.pid != 0) {
    allows_calls_ = try_call(::process_vm_readv, {}, {});
  }
  return allows_calls_.value_or(false);
}

bool PeerMemory::try_call(decltype(&::process_vm_readv) call, std::span<const std::byte> local,
                          RemoteBuffer remote) const {
  std::byte guard{};
  const std::array here{iovec{&guard, 1}, iovec{const_cast<std::byte*>(local.data()), local.size()}};
  const std::array there{iovec{reinterpret_cast<void*>(card_.guard_page), 1},
                         iovec{reinterpret_cast<void*>(remote.address), local.size()}};
  return call(card_.pid, here.data(), here.size(), there.data(), there.size(), 0) == std::ssize(local) + 1;
}

}  // namespace ductile::transport::shm
