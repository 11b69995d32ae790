#include "image/restore/fit.hpp"

#include "base/error.hpp"
#include "image/capture/mappings.hpp"
#include "image/x86_64.hpp"

namespace ductile::image {

Machine describe_this_machine() {
  Workshop workshop;
  Machine machine;
  std::uint64_t vdso = 0;
  if (!workshop.attempt([&] { machine = describe_machine(workshop, list_mappings(workshop), vdso); })) {
    fail(ErrorClass::other, "{}", workshop.trouble());
  }
  return machine;
}

void check_machine(const Machine& saved, const Machine& here) {
  if (const char* lack = cpu::find_lack(saved.processor, here.processor)) {
    fail(ErrorClass::other, "it needs a CPU with {}; restart it on a host like the one that it ran on", lack);
  }
  if (saved.vdso_checksum != here.vdso_checksum || saved.kernel_mappings != here.kernel_mappings) {
    fail(ErrorClass::other,
         "it needs the vDSO of the kernel that it ran on, Linux {}, and that of this host's Linux {} differs",
         saved.kernel_release.data(), here.kernel_release.data());
  }
}

void check_fit(const ImageFile& image) {
  static const Machine here = describe_this_machine();
  if (image.header().entry != 0) {
    check_machine(image.header().machine, here);
  }
}

}  // namespace ductile::image
