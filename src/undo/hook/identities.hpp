#pragma once

// Programs recognise an open file by its device and inode, as Fortran's INQUIRE and SQLite do. Those change
// when a restart finds the file on another host or in a copy, so `stat` goes on giving the old ones.

#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {

/// Controls in hook.hpp describes these three.
void note_identity(int descriptor);
void keep_noted_identities();
void show_true_identities(bool wanted);

/// Puts the old identity into the result of a successful `stat` or related call. Other calls are left alone.
void translate_identity(const Call& call);

}  // namespace ductile::undo::hook
