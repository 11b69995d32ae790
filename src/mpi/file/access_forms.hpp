#pragma once

// What the many calls that read or write have in common: where they start, who takes part, and when they end.

#include "mpi/file/transfer.hpp"

namespace ductile::mpi::io {

struct AccessStart {
  enum class Kind { offset, individual, shared, ordered };

  static AccessStart at(Count offset) { return {Kind::offset, offset}; }
  static AccessStart individual() { return {Kind::individual}; }
  static AccessStart shared() { return {Kind::shared}; }
  /// At the shared pointer, in the order of the ranks.
  static AccessStart ordered() { return {Kind::ordered}; }

  Kind kind;
  Count offset = 0;
};

enum class Participation : bool { independent, collective };

Status access_now(const AccessArguments& arguments, AccessStart start, Participation participation);
HandleOf<Request> submit_access(const AccessArguments& arguments, AccessStart start,
                                Participation participation);

/// `call` is the name that the two halves share.
void begin_split(std::string_view call, const AccessArguments& arguments, AccessStart start);
Status end_split(std::string_view call, File& file);

}  // namespace ductile::mpi::io
