#pragma once

#include <sys/auxv.h>

#include "base/ids.hpp"

namespace ductile::os {

/// Every kernel's page is a multiple of this. It is the unit of layouts that do not involve the kernel.
inline constexpr Bytes smallest_page = 4 * kibibyte;

/// On Arm, the same program meets kernels with pages of 4, 16 and 64 KiB.
inline Bytes page_size() {
#if defined(__x86_64__)
  return smallest_page;
#else
  return ::getauxval(AT_PAGESZ);
#endif
}

}  // namespace ductile::os
