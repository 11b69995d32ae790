#pragma once

#include <utility>

namespace ductile::os {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  int get() const { return number_; }
  int release();
  explicit operator bool() const { return number_ >= 0; }

  Descriptor duplicate() const;

 private:
  int number_ = -1;
};

/// Calls back with the number of each descriptor that a Descriptor owns. It takes no lock.
void for_each_owned_descriptor(void (*take)(int));

/// Closes all of the process's descriptors from `first` on. No other thread may exist.
void close_descriptors_from(int first);

}  // namespace ductile::os
