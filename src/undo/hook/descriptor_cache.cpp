#include "undo/hook/descriptor_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {
namespace {

/// A forked child finds the cache wiped. The child of vfork shares it but has other descriptors, so only the
/// owner adds entries.
struct DescriptorCache {
  std::atomic<long> owner;
  std::atomic<std::uint32_t> count;
  std::array<std::atomic<DescriptorInfo>, 1 << 16> of;
  std::array<AppendCursor, 1 << 10> cursors;
};
constinit DescriptorCache* cache = nullptr;

DescriptorInfo classify(int descriptor) {
  struct stat status {};
  const long flags = system_call(SYS_fcntl, descriptor, F_GETFL);
  if (flags < 0 || system_call(SYS_fstat, descriptor, &status) != 0) {
    return {.kind = DescriptorInfo::not_a_file};
  }
  // A file that has no name is in the checkpoint itself.
  const bool is_file = S_ISREG(status.st_mode) && status.st_nlink > 0 && (flags & O_ACCMODE) != O_RDONLY;
  const DescriptorInfo info{.kind = !is_file                  ? DescriptorInfo::not_a_file
                                    : (flags & O_APPEND) != 0 ? DescriptorInfo::file_for_appending
                                                              : DescriptorInfo::file};
  remember(descriptor, info);
  return info;
}

}  // namespace

bool reset_descriptor_cache() {
  const long address = system_call(SYS_mmap, cache, sizeof(DescriptorCache), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | (cache != nullptr ? MAP_FIXED : 0), -1, 0);
  if (!is_error(address)) {
    cache = reinterpret_cast<DescriptorCache*>(address);
    system_call(SYS_madvise, address, sizeof(DescriptorCache), MADV_WIPEONFORK);
  }
  return !is_error(address);
}

DescriptorInfo descriptor_info(int descriptor) {
  const DescriptorInfo info = static_cast<unsigned>(descriptor) < cache->of.size()
                                  ? cache->of[descriptor].load(std::memory_order_acquire)
                                  : DescriptorInfo();
  return info.kind == DescriptorInfo::unknown ? classify(descriptor) : info;
}

void remember(unsigned descriptor, DescriptorInfo info) {
  if (descriptor < cache->cursors.size()) {
    cache->cursors[descriptor].uses_left = 0;
  }
  const long self = system_call(SYS_getpid);
  long owner = 0;
  if (descriptor < cache->of.size() && (cache->owner.compare_exchange_strong(owner, self) || owner == self)) {
    for (std::uint32_t count = cache->count; count <= descriptor;) {
      cache->count.compare_exchange_weak(count, descriptor + 1);
    }
    cache->of[descriptor] = info;
  }
}

AppendCursor* cursor_of(unsigned descriptor) {
  return descriptor < cache->cursors.size() ? &cache->cursors[descriptor] : nullptr;
}

void forget_range(unsigned first, unsigned last) {
  for (unsigned descriptor = first; descriptor <= last && descriptor < cache->count; ++descriptor) {
    cache->of[descriptor].store({}, std::memory_order_relaxed);
  }
}

void forget_descriptor(long descriptor) {
  if (descriptor >= 0) {
    forget_range(descriptor, descriptor);
  }
}

}  // namespace ductile::undo::hook
