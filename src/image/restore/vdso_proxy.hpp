#pragma once

// The saved C library has pointers to the functions of its kernel's vDSO. Under another kernel, the old vDSO
// comes back as ordinary memory, and each of its functions jumps to that of the new one.

#include <vector>

#include "image/restore/image_file.hpp"

namespace ductile::image {

const MachineInfo& this_machine();

inline bool have_same_vdso(const MachineInfo& first, const MachineInfo& second) {
  return first.vdso_checksum == second.vdso_checksum && first.kernel_mappings == second.kernel_mappings;
}

/// The image's vDSO, with jumps to this kernel's, which is going to be at `new_vdso`. Fails if they do not
/// fit.
std::vector<std::byte> make_vdso_proxy(const ImageFile& image, std::uint64_t new_vdso);

}  // namespace ductile::image
