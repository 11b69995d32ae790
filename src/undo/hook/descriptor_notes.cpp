#include "undo/hook/descriptor_notes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {
namespace {

/// A forked child finds these wiped. The child of vfork shares them but has other descriptors, and so only
/// the owner adds any.
struct Notes {
  std::atomic<long> owner;
  std::atomic<std::uint32_t> count;
  std::array<std::atomic<Note>, 1 << 16> of;
  std::array<Cursor, 1 << 10> cursors;
};
constinit Notes* notes = nullptr;

Note classify(int descriptor) {
  struct stat status {};
  const long flags = system_call(SYS_fcntl, descriptor, F_GETFL);
  if (flags < 0 || system_call(SYS_fstat, descriptor, &status) != 0) {
    return {.kind = Note::not_a_file};
  }
  // A file that has no name is in the checkpoint itself.
  const bool is_file = S_ISREG(status.st_mode) && status.st_nlink > 0 && (flags & O_ACCMODE) != O_RDONLY;
  const Note note{.kind = !is_file                  ? Note::not_a_file
                          : (flags & O_APPEND) != 0 ? Note::file_for_appending
                                                    : Note::file};
  remember(descriptor, note);
  return note;
}

}  // namespace

bool reset_descriptor_notes() {
  const long address = system_call(SYS_mmap, notes, sizeof(Notes), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | (notes != nullptr ? MAP_FIXED : 0), -1, 0);
  if (!is_error(address)) {
    notes = reinterpret_cast<Notes*>(address);
    system_call(SYS_madvise, address, sizeof(Notes), MADV_WIPEONFORK);
  }
  return !is_error(address);
}

Note note_on(int descriptor) {
  const Note note = static_cast<unsigned>(descriptor) < notes->of.size()
                        ? notes->of[descriptor].load(std::memory_order_relaxed)
                        : Note();
  return note.kind == Note::unknown ? classify(descriptor) : note;
}

void remember(unsigned descriptor, Note note) {
  if (descriptor < notes->cursors.size()) {
    notes->cursors[descriptor].uses_left = 0;
  }
  const long self = system_call(SYS_getpid);
  long owner = 0;
  if (descriptor < notes->of.size() && (notes->owner.compare_exchange_strong(owner, self) || owner == self)) {
    for (std::uint32_t count = notes->count; count <= descriptor;) {
      notes->count.compare_exchange_weak(count, descriptor + 1);
    }
    notes->of[descriptor] = note;
  }
}

Cursor* cursor_of(unsigned descriptor) {
  return descriptor < notes->cursors.size() ? &notes->cursors[descriptor] : nullptr;
}

void forget_range(unsigned first, unsigned last) {
  for (unsigned descriptor = first; descriptor <= last && descriptor < notes->count; ++descriptor) {
    notes->of[descriptor].store({}, std::memory_order_relaxed);
  }
}

void forget_descriptor(long descriptor) {
  if (descriptor >= 0) {
    forget_range(descriptor, descriptor);
  }
}

}  // namespace ductile::undo::hook
