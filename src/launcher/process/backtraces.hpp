#pragma once

#include <vector>

#include "control/protocol/diagnosis_messages.hpp"
#include "launcher/process/symbol_table.hpp"

namespace ductile::launcher {

struct Crash {
  /// As "SIGSEGV at address 0x10".
  std::string cause;
  /// As "solve (/home/a/app+0x1234)", from the innermost on.
  std::vector<std::string> frames;
};

/// Gives names to the frames of a host's ranks. It reads each file once.
class BacktraceReader {
 public:
  /// The signal of the crash, or 0 if the backtraces are not those of a crash.
  static int signal_of(const control::Backtraces& backtraces);

  Crash read_crash(const control::Backtraces& backtraces);
  /// A line for each thread, as "main;solve;MPI_Recv". It ends at an MPI call, unless that has called back.
  std::vector<std::string> fold(const control::Backtraces& backtraces);

 private:
  struct Frame {
    std::string file;
    SymbolTable::Place place;
  };

  std::vector<std::vector<Frame>> read(const control::Backtraces& backtraces);

  std::map<std::string, SymbolTable> tables_;
};

}  // namespace ductile::launcher
