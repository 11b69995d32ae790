#pragma once

// A restored process has a new pid in the kernel, but it and its relatives keep their old pids in memory: to
// name files, to signal, and to wait for children. So each process has a table of the *known* pids of its
// rank's tree, and the functions that take or give a pid are redirected. A program that it starts gets the
// table in a variable.

#include <sys/types.h>

#include <array>

#include "image/hooks/redirection.hpp"
#include "image/tree_state.hpp"

namespace ductile::image {

/// Also reads the table of known pids that the process has inherited.
Redirections process_id_redirections();

/// A restored process calls these before its threads run: the first once, and then the second for each child
/// that it has made itself.
void take_pids_from(const TreeState& tree);
void add_known_pid(pid_t known, pid_t real);

/// The table, as "NAME=value" for a new program's environment. It is empty if there is none.
const char* pids_as_variable();

/// The kernel's pid that the latest restart gave, or 0. A forked child sees its parent's.
pid_t restored_pid();

/// False before the first restart, and in a forked child.
bool is_restored_process();

bool has_known_pids();

/// Both take and give a process group as a negative number.
pid_t real_pid_of(pid_t known);
pid_t known_pid_of(pid_t real);

/// For a system call that the program makes by its number.
void translate_pids(long number, std::array<long, 6>& arguments);

/// Makes a system call that may block, and returns the negated error number on failure.
using BlockingCall = long(long number, const std::array<long, 6>& arguments);

/// Does what the system call `wait4` or `waitid` does, in known pids.
long wait_for_child(long number, const std::array<long, 6>& arguments, BlockingCall* block);

/// Finishes a `wait4` or `waitid` at which a thread has been restored, and returns its result.
long finish_wait_for_child(long number, const std::array<long, 6>& arguments);

}  // namespace ductile::image
