#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "base/ids.hpp"
#include "os/descriptor.hpp"
#include "os/page_size.hpp"

namespace ductile::os {

/// An empty file in memory. It has no name in any directory, so it ends with its last user.
Descriptor create_memory_file(const char* label);

/// Opens the memory file that another process holds under that number. The result is empty if Linux refuses,
/// or if that is no memory file with this label, as when the pid has since gone to another process.
Descriptor open_memory_file_of(pid_t holder, int number, std::string_view label);

/// Makes the file at least `size` long, without committing its pages. Several processes may grow it at once.
void grow_memory_file(const Descriptor& file, Bytes size);

Bytes size_of_file(const Descriptor& file);

/// Gives the memory of that part of the file back to the system, though it may still be mapped. It then reads
/// as zeros.
void empty_memory_file(const Descriptor& file, Bytes offset, Bytes size);

/// Whether all these pages are in one mapping, with one protection. The last of them must not be the last
/// page of its mapping. It costs one short system call.
bool is_one_mapping(std::span<const std::byte> pages);

/// Gives memory to the part of the file at `offset`, and enters it in the page tables of its mapping.
void populate(const Descriptor& file, Bytes offset, std::span<const std::byte> mapped);

/// Owns a shared, writable mapping of part of a file.
class Mapping {
 public:
  Mapping() = default;
  Mapping(const Descriptor& file, Bytes offset, Bytes size, Bytes alignment = smallest_page);
  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  ~Mapping();

  Mapping& operator=(Mapping other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }

  std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
  Bytes size_ = 0;
};

}  // namespace ductile::os
