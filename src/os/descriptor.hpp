#pragma once

#include <utility>

namespace ductile::os {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  ~Descriptor();

  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

  Descriptor duplicate() const;

 private:
  int number_ = -1;
};

/// Closes all of the process's descriptors from `first` on. No other thread may exist.
void close_descriptors_from(int first);

}  // namespace ductile::os
