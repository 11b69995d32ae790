#pragma once

#include <map>
#include <mutex>

#include "mpi/object/process_wide.hpp"
#include "mpi/tools/binding.hpp"
#include "mpi/tools/event_queue.hpp"

namespace ductile::mpi {

namespace tools {

struct ControlVariable;
struct PerformanceVariable;

/// What a handle to a performance variable has measured.
struct Reading {
  const PerformanceVariable* variable;
  /// The value when it was last stopped, or written.
  std::uint64_t value = 0;
  /// The library's own count when it was started, if it is running.
  std::optional<std::uint64_t> started_at;
};

}  // namespace tools

/// The state of the tool interface, which may be used before MPI_Init, after MPI_Finalize, and by any thread.
struct Tools : Pinned {
  Token new_token() { return Token{next_token++}; }

  tools::EventQueue events;
  /// Guards the handles to variables, and changes of `users`.
  std::mutex mutex;
  std::map<Token, const tools::ControlVariable*> controls;
  std::map<Token, std::map<Token, tools::Reading>> sessions;
  std::atomic<int> users{0};
  /// Lower values are kept for the interface's constants.
  std::atomic<std::uint64_t> next_token{0x1000};
};

inline ProcessWide<Tools> the_tools;

void t_init_thread(int required, int& provided);
/// The last one frees all handles.
void t_finalize();

}  // namespace ductile::mpi
