#pragma once

#include "base/error.hpp"
#include "image/capture/mappings.hpp"
#include "image/cpu/cpu.hpp"
#include "image/restore/image_file.hpp"

namespace ductile::image {

inline MachineInfo describe_this_machine() {
  CaptureContext context;
  MachineInfo machine;
  std::uint64_t vdso = 0;
  if (!context.try_run([&] { machine = describe_machine(context, list_mappings(context), vdso); })) {
    fail(ErrorClass::other, "{}", context.error());
  }
  return machine;
}

/// Fails, with the cause, unless a process that was saved on the machine `saved` can run on the machine
/// `here`.
inline void check_machine(const MachineInfo& saved, const MachineInfo& here) {
  if (const char* lack = cpu::find_missing_feature(saved.processor, here.processor)) {
    fail(ErrorClass::other, "it needs a CPU with {}; restart it on a host like the one that it ran on", lack);
  }
  if (saved.vdso_checksum != here.vdso_checksum || saved.kernel_mappings != here.kernel_mappings) {
    fail(ErrorClass::other,
         "it needs the vDSO of the kernel that it ran on, Linux {}, and that of this host's Linux {} differs",
         saved.kernel_release.data(), here.kernel_release.data());
  }
}

/// Fails, with the cause, unless the image's process can run on this machine.
inline void check_compatibility(const ImageFile& image) {
  static const MachineInfo here = describe_this_machine();
  if (image.header().entry != 0) {
    check_machine(image.header().machine, here);
  }
}

}  // namespace ductile::image
