#include "os/descriptor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "os/system_error.hpp"

namespace ductile::os {

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    ::close(number_);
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
