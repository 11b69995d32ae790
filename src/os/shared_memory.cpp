#include "os/shared_memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/checked.hpp"
#include "os/file_size_signal.hpp"
#include "os/new_kernel_calls.hpp"
#include "os/system_error.hpp"

namespace ductile::os {
namespace {

void* reserve_aligned(Bytes size, Bytes alignment) {
  const Bytes length = round_up(size, page_size());
  void* ample = ::mmap(nullptr, length + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (ample == MAP_FAILED) {
    fail_with_errno("map shared memory");
  }
  const Bytes before = -reinterpret_cast<std::uintptr_t>(ample) % alignment;
  std::byte* start = static_cast<std::byte*>(ample) + before;
  ::munmap(ample, before);
  ::munmap(start + length, alignment - before);
  return start;
}

}  // namespace

Descriptor create_memory_file(const char* label) {
  return Descriptor(check(::memfd_create(label, MFD_CLOEXEC), "create shared memory"));
}

Descriptor open_memory_file_of(pid_t holder, int number, std::string_view label) {
  // In a restored process, a path /proc/PID with one of its own earlier pids is redirected to itself. The dot
  // prevents that, since the holder may have such a pid now.
  const std::string path = fmt::format("/proc/./{}/fd/{}", holder, number);
  const std::string expected = fmt::format("/memfd:{} (deleted)", label);
  std::string name(expected.size() + 1, '\0');
  name.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::readlink(path.c_str(), name.data(), name.size()), 0)));
  return name == expected ? Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC)) : Descriptor();
}

void grow_memory_file(const Descriptor& file, Bytes size) {
  // Unlike ftruncate, fallocate never shrinks a file that another process has just made longer.
  const auto last_byte = static_cast<off_t>(size - 1);
  const auto grow = [&] {
    const FileSizeSignalGuard guard;
    return ::fallocate(file.get(), 0, last_byte, 1);
  };
  check(retry_interrupted(grow), "grow shared memory");
}

Bytes size_of_file(const Descriptor& file) {
  struct stat status {};
  check(::fstat(file.get(), &status), "read the size of a file");
  return static_cast<Bytes>(status.st_size);
}

void empty_memory_file(const Descriptor& file, Bytes offset, Bytes size) {
  check(retry_interrupted([&] {
          return ::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                             static_cast<off_t>(offset), static_cast<off_t>(size));
        }),
        "free shared memory");
}

bool is_one_mapping(std::span<const std::byte> pages) {
  // The range cannot grow in place, so mremap fails. It says EFAULT if the range spans several mappings.
  return ::mremap(const_cast<std::byte*>(pages.data()), pages.size(), pages.size() + page_size(), 0) ==
             MAP_FAILED &&
         errno == ENOMEM;
}

void populate(const Descriptor& file, Bytes offset, std::span<const std::byte> mapped) {
  void* place = const_cast<std::byte*>(mapped.data());
  if (::madvise(place, mapped.size(), os::new_call::advice_to_populate) == 0 || errno != EINVAL) {
    return;
  }
  // Linux before 5.14 can populate only a new mapping. It replaces the old one atomically, with the same
  // pages.
  if (::mmap(place, mapped.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file.get(),
             static_cast<off_t>(offset)) == MAP_FAILED) {
    fail_with_errno("map shared memory");
  }
  ::madvise(place, mapped.size(), MADV_DONTDUMP);
}

Mapping::Mapping(const Descriptor& file, Bytes offset, Bytes size, Bytes alignment) : size_(size) {
  void* place = alignment > page_size() ? reserve_aligned(size, alignment) : nullptr;
  void* data = ::mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED | (place != nullptr ? MAP_FIXED : 0),
                      file.get(), static_cast<off_t>(offset));
  if (data == MAP_FAILED) {
    fail_with_errno("map shared memory");
  }
  data_ = static_cast<std::byte*>(data);
  // A core dump would otherwise fill in every page of the sparse file.
  ::madvise(data, size, MADV_DONTDUMP);
}

Mapping::~Mapping() {
  if (data_ != nullptr) {
    ::munmap(data_, size_);
  }
}

}  // namespace ductile::os
