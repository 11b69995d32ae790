#include "os/descriptor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>

#include "os/system_error.hpp"

namespace ductile::os {
namespace {

constinit std::array<std::atomic<std::uint64_t>, 1024> owned{};

void note_owner(int number, bool is_owned) {
  if (const auto word = static_cast<std::size_t>(number) / 64; word < owned.size()) {
    const std::uint64_t bit = std::uint64_t{1} << number % 64;
    is_owned ? owned[word] |= bit : owned[word] &= ~bit;
  }
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  note_owner(number, true);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    ::close(release());
  }
}

int Descriptor::release() {
  note_owner(number_, false);
  return std::exchange(number_, -1);
}

void for_each_owned_descriptor(void (*take)(int)) {
  for (std::size_t word = 0; word < owned.size(); ++word) {
    for (std::uint64_t bits = owned[word]; bits != 0; bits &= bits - 1) {
      take(static_cast<int>(64 * word) + std::countr_zero(bits));
    }
  }
}

Descriptor Descriptor::duplicate() const {
  return Descriptor(check(::fcntl(number_, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"));
}

void close_descriptors_from(int first) {
  // closefrom needs glibc 2.34.
  if (DIR* listing = ::opendir("/proc/self/fd")) {
    while (const dirent* entry = ::readdir(listing)) {
      const int number = entry->d_name[0] != '.' ? std::atoi(entry->d_name) : -1;
      if (number >= first && number != ::dirfd(listing)) {
        ::close(number);
      }
    }
    ::closedir(listing);
  }
}

}  // namespace ductile::os
