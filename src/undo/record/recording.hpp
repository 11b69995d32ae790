#pragma once

// What an agent and its recorder say to each other. Both are of one release.

#include <string>
#include <variant>

#include "undo/log/written_file.hpp"
#include "undo/relocation.hpp"

namespace ductile::undo {

/// From now on, log the host's changes in this log segment. The previous segment is sealed.
struct Recording {
  /// The segment's path, or empty for no log.
  std::string segment;
  /// The checkpoint directory.
  std::string directory;
  Relocation relocation;
  bool has_several_hosts = false;
};

/// Is answered with a SequenceNumber. mpiexec gives those out, so they put the records of all hosts in one
/// order, and a host that mpiexec has given up can log nothing more.
struct AskSequenceNumber {};

/// The segment is incomplete, and marked so if that could be done. The changes go on unlogged.
struct LogFailure {
  std::string segment;
  std::string reason;
};

/// A line for the user.
struct UserMessage {
  std::string text;
};

using ToRecorder = std::variant<Recording, SequenceNumber>;
using FromRecorder = std::variant<AskSequenceNumber, LogFailure, UserMessage, WrittenFile>;

}  // namespace ductile::undo
