#pragma once

#include "base/error.hpp"
#include "image/cpu/cpu.hpp"
#include "image/restore/image_file.hpp"
#include "image/restore/vdso_proxy.hpp"

namespace ductile::image {

/// Fails, with the cause, unless the saved process can run on the machine `here`.
inline void check_machine(const ImageHeader& saved, const MachineInfo& here) {
  if (const char* lack = cpu::find_missing_feature(saved.machine.processor, here.processor,
                                                   saved.takes_more_registers != 0)) {
    fail(ErrorClass::other, "it needs a CPU with {}; restart it on a host like the one that it ran on", lack);
  }
  if (const char* right = cpu::find_missing_right(saved.registers)) {
    fail(ErrorClass::other, "it needs the right to {}", right);
  }
  if (!have_same_vdso(saved.machine, here) && saved.vdso_size == 0) {
    fail(ErrorClass::other,
         "it needs the vDSO of the kernel that it ran on, Linux {}, and that of this host's Linux {} differs",
         saved.machine.kernel_release.data(), here.kernel_release.data());
  }
}

/// Fails, with the cause, unless the image's process can run on this machine.
inline void check_compatibility(const ImageFile& image) {
  if (image.header().entry != 0) {
    check_machine(image.header(), this_machine());
    if (!have_same_vdso(image.header().machine, this_machine())) {
      make_vdso_proxy(image, 0);
    }
  }
}

}  // namespace ductile::image
