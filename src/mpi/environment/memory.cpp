#include "mpi/environment/memory.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <unordered_set>

#include "base/error.hpp"
#include "messaging/frames.hpp"
#include "mpi/info/info.hpp"
#include "transport/shm/shared_heap.hpp"

namespace ductile::mpi {
namespace {

/// A cache line, which also suits the widest vector loads.
constexpr Bytes least_alignment = 64;

/// Only a long message is copied directly. AddressSanitizer checks only the memory of malloc.
bool is_worth_sharing(Count size) {
  static const bool is_wanted =
      transport::shm::is_direct_copy_wanted() && ::dlsym(RTLD_DEFAULT, "__asan_init") == nullptr;
  return is_wanted && static_cast<Bytes>(size) > messaging::eager_limit;
}

/// The memory from malloc that the program has from MPI_Alloc_mem, so that freeing anything else is an error
/// and not a crash.
struct Allocations {
  std::mutex mutex;
  std::unordered_set<void*> bases;
};

Allocations& allocations() {
  static auto& never_destroyed = *new Allocations;
  return never_destroyed;
}

}  // namespace

Bytes alignment_in(const Info* info) {
  const auto text = hint(info, "mpi_minimum_memory_alignment");
  if (!text) {
    return least_alignment;
  }
  Bytes alignment = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, alignment).ptr != end || !std::has_single_bit(alignment)) {
    fail(ErrorClass::info_value, "the hint mpi_minimum_memory_alignment is '{}', and must be a power of two",
         *text);
  }
  return std::max(alignment, least_alignment);
}

void alloc_mem(Count size, const Info* info, void*& base) {
  if (size < 0) {
    fail(ErrorClass::arg, "size is {}, and must not be negative", size);
  }
  const Bytes alignment = alignment_in(info);
  if (void* shared = is_worth_sharing(size)
                         ? transport::shm::SharedHeap::instance().try_allocate(size, alignment)
                         : nullptr) {
    base = shared;
    return;
  }
  if (::posix_memalign(&base, alignment, std::max<Bytes>(size, 1)) != 0) {
    fail(ErrorClass::no_mem, "size is {}, and that much memory cannot be had at an alignment of {}", size,
         alignment);
  }
  const std::lock_guard lock(allocations().mutex);
  allocations().bases.insert(base);
}

void free_mem(void* base) {
  if (transport::shm::SharedHeap::instance().try_free(base)) {
    return;
  }
  const std::lock_guard lock(allocations().mutex);
  // Programs rely on passing null, as they do with `free`.
  if (base != nullptr && allocations().bases.erase(base) == 0) {
    fail(ErrorClass::base, "base is {}, which did not come from MPI_Alloc_mem, or has been freed", base);
  }
  std::free(base);
}

}  // namespace ductile::mpi
