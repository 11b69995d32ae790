#pragma once

// The hook sees a process's changes to files, and has the host's recorder log each before it happens. It
// replaces the entries of the C library's thin functions with jumps, so it also sees the calls that the C
// library makes for stdio.
//
// The code of this folder is built twice. The audit module installs its copy as a process starts, if the job
// keeps a log by then. Otherwise the MPI library installs its own at the first checkpoint. So the code uses
// no library, and is safe in a signal handler and between vfork and exec.

#include <link.h>
#include <sys/ucontext.h>

namespace ductile::undo::hook {

/// What a checkpoint needs of whichever copy is installed. All other threads must be parked for all but the
/// last.
struct Controls {
  /// Says whether that recorder answers. If not, nothing is logged.
  bool (*attach)(const char* recorder);
  /// Lets go of the table, which an image must not hold.
  void (*detach)();
  /// Has the files logged that the process can change by a store into its memory.
  void (*log_shared_mappings)();
  /// See Request::Kind. It works without the table.
  unsigned (*count_kept_links)(int descriptor);
  /// From now on a path in /proc gets the pid that this function gives for its own.
  void (*translate_pids)(pid_t (*present_pid)(pid_t));
  /// A checkpoint sees the true identities of files, and meanwhile notes those that the program knows. In the
  /// restored process, once the same descriptors are open, these are kept.
  void (*show_true_identities)(bool wanted);
  void (*note_identity)(int descriptor);
  void (*keep_noted_identities)();
  /// For a signal handler. If the thread is between its look at the log and its change, this returns true,
  /// and the thread gets the signal again after the change.
  bool (*defer_signal)(int signal);
};

/// Finds the functions in the C library. It must come before anything else rewrites that library's symbols.
void locate_entries(const link_map& libc);

/// The copy that is installed, or null.
const Controls* find_installed();

/// Whether a thread that a signal has interrupted here would crash, or make one unseen change, if the hook
/// were installed now.
bool is_within_entry(const ucontext_t& frame);

/// No other thread may run, or be within an entry. It returns null if the C library cannot be written.
const Controls* install();

/// For the audit module: installs the hook if the environment names a recorder that answers.
void install_at_start(const link_map& libc, char** environment);

}  // namespace ductile::undo::hook
