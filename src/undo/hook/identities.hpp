#pragma once

// Programs know an open file again by its device and inode, as Fortran's INQUIRE and SQLite do. Those change
// when a restart finds the file on another host or in a copy, so `stat` goes on giving the old ones.

#include "undo/hook/kernel.hpp"

namespace ductile::undo::hook {

/// See Controls.
void note_identity(int descriptor);
void keep_noted_identities();
void show_true_identities(bool wanted);

/// Mends the result of a call that has succeeded, if that is one of `stat` and its kin.
void translate_identity(const Call& call);

}  // namespace ductile::undo::hook
