#include "undo/hook/identities.hpp"

#include <sys/stat.h>

#include <cstdint>
#include <span>

namespace ductile::undo::hook {
namespace {

struct Identity {
  std::uint64_t device;
  std::uint64_t inode;

  bool operator==(const Identity&) const = default;
};

struct Alias {
  int descriptor;
  Identity known;
  Identity present;
};

struct Aliases {
  std::size_t count;
  std::array<Alias, 1 << 14> all;

  std::span<const Alias> list() const { return {all.data(), count}; }

  const Alias* find(Identity Alias::*field, Identity identity) const {
    for (const Alias& alias : list()) {
      if (alias.*field == identity) {
        return &alias;
      }
    }
    return nullptr;
  }
};

constinit Aliases in_use{};
constinit Aliases noted{};
constinit bool shows_true_identities = false;

Identity translate(Identity identity) {
  if (const Alias* alias = in_use.find(&Alias::present, identity)) {
    return alias->known;
  }
  // A file that really has one of the known identities gets one that has become free.
  while (const Alias* alias = in_use.find(&Alias::known, identity)) {
    identity = alias->present;
  }
  return identity;
}

bool try_to_identify(int descriptor, Identity& identity) {
  struct stat status {};
  const bool is_open = system_call(SYS_fstat, descriptor, &status) == 0;
  identity = {status.st_dev, status.st_ino};
  return is_open && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

void translate_status(struct stat& status) {
  const Identity known = translate({status.st_dev, status.st_ino});
  status.st_dev = known.device;
  status.st_ino = known.inode;
}

/// A device's number has the minor's low byte, the major's 12 bits, and the rest of the minor.
void translate_status(struct statx& status) {
  const std::uint64_t minor = status.stx_dev_minor;
  const Identity known =
      translate({(minor & 0xff) | status.stx_dev_major << 8 | minor >> 8 << 20, status.stx_ino});
  status.stx_dev_major = known.device >> 8 & 0xfff;
  status.stx_dev_minor = (known.device & 0xff) | known.device >> 20 << 8;
  status.stx_ino = known.inode;
}

}  // namespace

void note_identity(int descriptor) {
  if (Identity present{}; noted.count < noted.all.size() && try_to_identify(descriptor, present)) {
    noted.all[noted.count++] = {descriptor, translate(present), {}};
  }
}

void keep_noted_identities() {
  in_use.count = 0;
  for (Alias alias : noted.list()) {
    if (try_to_identify(alias.descriptor, alias.present) && alias.present != alias.known &&
        in_use.find(&Alias::present, alias.present) == nullptr &&
        in_use.find(&Alias::known, alias.known) == nullptr) {
      in_use.all[in_use.count++] = alias;
    }
  }
}

void show_true_identities(bool wanted) {
  shows_true_identities = wanted;
  noted.count = 0;
}

void translate_identity(const Call& call) {
  if (in_use.count == 0 || shows_true_identities) {
    return;
  }
#if defined(SYS_stat)
  if (call.number == SYS_stat || call.number == SYS_lstat) {
    translate_status(*call.pointer<struct stat>(1));
  }
#endif
  if (call.number == SYS_fstat) {
    translate_status(*call.pointer<struct stat>(1));
  } else if (call.number == SYS_newfstatat) {
    translate_status(*call.pointer<struct stat>(2));
  } else if (call.number == SYS_statx) {
    translate_status(*call.pointer<struct statx>(4));
  }
}

}  // namespace ductile::undo::hook
