#include "image/restore/fit.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "image/capture/mappings.hpp"
#include "image/x86_64.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

std::uint64_t present_size(const char* path, bool is_written) {
  struct stat status {};
  if (::stat(path, &status) != 0 || (is_written && ::access(path, W_OK) != 0)) {
    os::fail_with_errno(fmt::format("use '{}', which the program had open", path));
  }
  return status.st_size;
}

}  // namespace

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

void check_fit(std::span<const ImageFile> images) {
  const Machine here = describe_this_machine();
  for (const ImageFile& image : images) {
    if (image.header().entry != 0) {
      check_machine(image.header().machine, here);
    }
    for (const File& file : image.files()) {
      const std::uint64_t size = present_size(image.text(file.path), file.access != Access::read);
      if (file.access != Access::read && size < file.size) {
        fail(ErrorClass::other, "'{}', which the program was writing, had {} bytes and now has only {}",
             image.text(file.path), file.size, size);
      }
    }
  }
}

void cut_files_back(std::span<const ImageFile> images) {
  for (const ImageFile& image : images) {
    for (const File& file : image.files()) {
      const char* path = image.text(file.path);
      if (file.access != Access::read && present_size(path, true) > file.size) {
        os::check(::truncate(path, static_cast<off_t>(file.size)), fmt::format("cut '{}' back", path));
      }
    }
  }
}

}  // namespace ductile::image
