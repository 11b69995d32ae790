#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/copy_bytes.hpp"
#include "base/ids.hpp"
#include "datatype/layout.hpp"

namespace ductile::datatype {

/// `base` moved by `distance`. Plain pointer arithmetic would be undefined for MPI_BOTTOM, which is null.
inline std::byte* displaced(const void* base, Displacement distance) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) +
                                      static_cast<std::uintptr_t>(distance));
}

/// Memory to send from or receive into, seen as the stream of its packed bytes. It owns nothing: the memory
/// and the layout must outlive its use.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const void* data, Bytes size) : base_(displaced(data, 0)), size_(size) {}
  Buffer(const void* base, Count count, const Layout& layout)
      : base_(displaced(base, 0)), size_(static_cast<Bytes>(count) * layout.size()) {
    if (layout.is_contiguous(count)) [[likely]] {
      base_ = displaced(base, layout.true_lower_bound());
    } else {
      layout_ = &layout;
    }
  }

  /// The buffer that has this `data`, `size` and `layout`.
  static Buffer from_parts(const void* data, Bytes size, const Layout* layout) {
    Buffer buffer(data, size);
    buffer.layout_ = layout;
    return buffer;
  }

  Bytes size() const { return size_; }
  bool is_contiguous() const { return layout_ == nullptr; }
  /// The first byte of a contiguous buffer.
  std::byte* data() const { return base_; }
  /// Null for a contiguous buffer.
  const Layout* layout() const { return layout_; }

  void read(Bytes offset, std::span<std::byte> packed) const {
    if (packed.empty()) {
      return;
    }
    if (is_contiguous()) {
      copy_bytes(packed.data(), base_ + offset, packed.size());
    } else {
      layout_->pack(base_, offset, packed);
    }
  }

  void write(Bytes offset, std::span<const std::byte> packed) const {
    if (packed.empty()) {
      return;
    }
    if (is_contiguous()) {
      copy_bytes(base_ + offset, packed.data(), packed.size());
    } else {
      layout_->unpack(base_, offset, packed);
    }
  }

 private:
  std::byte* base_ = nullptr;
  Bytes size_ = 0;
  const Layout* layout_ = nullptr;
};

/// Copies the first `size` packed bytes of one buffer into another, whatever their layouts.
void copy(const Buffer& from, const Buffer& to, Bytes size);

}  // namespace ductile::datatype
