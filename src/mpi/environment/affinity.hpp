#pragma once

#include <fmt/ranges.h>
#include <unistd.h>

#include "mpi/binding/text.hpp"
#include "os/resources.hpp"

namespace ductile::mpi {

/// Open MPI's texts on where a rank is bound. They are for people, so both of its formats get the same.
inline void affinity_str(int /*format*/, char* by_launcher, char* present, char* existing) {
  constexpr Bytes room = 1024;
  const std::string binding = fmt::format("processors {}", fmt::join(os::allowed_processors(), ","));
  copy_text(binding, by_launcher, room);
  copy_text(binding, present, room);
  copy_text(fmt::format("{} processors", ::sysconf(_SC_NPROCESSORS_ONLN)), existing, room);
}

}  // namespace ductile::mpi
