#pragma once

// The hook sees a process's changes to files, and has the host's recorder log each before it happens. It
// replaces the entries of the C library's thin functions with jumps, so it also sees the calls that the C
// library makes for stdio. Calls that pass the C library get detours (inline_calls.hpp).
//
// The code of this folder is built twice. The audit module installs its copy as a process starts, if the job
// keeps a log by then. Otherwise the MPI library installs its own at the first checkpoint. So the code uses
// no library, and is safe in a signal handler and between vfork and exec.

#include <link.h>
#include <sys/types.h>
#include <sys/ucontext.h>

#include <array>

namespace ductile::undo::hook {

/// How the hook lets a restored process go on with the pids that it knows (image/hooks/process_ids.hpp).
struct PidTranslation {
  using BlockingCall = long(long, const std::array<long, 6>&);

  /// For the pid in a path in /proc.
  pid_t (*real_pid_of)(pid_t);
  long (*wait_for_child)(long number, const std::array<long, 6>& arguments, BlockingCall* block);
  /// For the environment of each `exec`.
  const char* (*as_variable)();
};

/// What the rest of a process needs of whichever copy of the hook is installed. Other threads must be parked
/// for all functions but the last two.
struct Controls {
  /// Connects to the recorder, and says whether it answers. If not, nothing is logged.
  bool (*attach)(const char* recorder);
  /// Unmaps the HookTable, which an image must not hold.
  void (*detach)();
  /// Has the recorder log what the process can change unseen: the files of its shared mappings, and anything
  /// if it has an inline call with no detour.
  void (*log_lasting_changes)();
  /// How many of the file's hard links are the undo log's. Works while detached too.
  unsigned (*count_kept_links)(int descriptor);
  void (*translate_pids)(const PidTranslation& translation);
  /// An identity is a file's device and inode. A checkpoint sees the true ones, and meanwhile notes those
  /// that the program knows. The restored process keeps the noted ones, once the same descriptors are open.
  void (*show_true_identities)(bool wanted);
  void (*note_identity)(int descriptor);
  void (*keep_noted_identities)();
  /// For a signal handler. If the thread is between its look at the log and its change, this returns true,
  /// and the thread gets the signal again after the change.
  bool (*defer_signal)(int signal);
  /// For the loader's audit of an object whose code has not run yet: leads its inline system calls to the
  /// hook.
  void (*follow_object)(const link_map& object);
};

/// The address of a function that the object exports, or null.
void* find_function(const link_map& object, const char* name);

/// Whether the object is libc, or libpthread, which before glibc 2.34 has its own `write`, `open` and others.
bool is_part_of_c_library(const link_map& object);

/// Finds the functions of such a part. Must be called before anything else rewrites its symbols.
void locate_entries(const link_map& part);
bool is_located(const link_map& object);

/// The installed copy of the hook, or null.
const Controls* find_installed();

/// Whether a thread that a signal has interrupted here would crash, or make one unseen change, if the hook
/// were installed now.
bool is_within_entry(const ucontext_t& frame);

/// Installs the hook. No other thread may run, or be within an entry. Returns null if the C library cannot be
/// written.
const Controls* install();

/// For the audit module, as each part is loaded: installs the hook if the environment names a recorder that
/// answers.
void install_at_start(const link_map& part, char** environment);

}  // namespace ductile::undo::hook
