#pragma once

#include <memory>

#include "datatype/buffer.hpp"

namespace ductile::mpi {

/// A buffer's bytes, copied so that the program may change it while they are sent.
class PackedCopy {
 public:
  explicit PackedCopy(const datatype::Buffer& original)
      : size_(original.size()), bytes_(std::make_unique_for_overwrite<std::byte[]>(size_)) {
    original.read(0, {bytes_.get(), size_});
  }

  datatype::Buffer buffer() const { return {bytes_.get(), size_}; }

 private:
  Bytes size_;
  std::unique_ptr<std::byte[]> bytes_;
};

}  // namespace ductile::mpi
