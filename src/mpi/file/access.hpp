#pragma once

// The calls that read or write. api/functions/files.api gives each of them one of these templates and a kind.

#include "mpi/file/file.hpp"

namespace ductile::mpi {
namespace io {

/// Where an access starts. `ordered` is at the shared pointer, in the order of the ranks.
enum class Start { offset, individual, shared, ordered };
enum class Participation : bool { independent, collective };

struct AccessKind {
  /// What the two calls of a split collective have in common in their names.
  std::string_view name;
  Direction direction;
  Start start;
  Participation participation = Participation::independent;
};

struct AccessArguments {
  const AccessKind& kind;
  File& file;
  const void* address;
  Count count;
  const Datatype& type;
  /// For Start::offset.
  Count offset = 0;
};

Status access_now(const AccessArguments& arguments);
HandleOf<Request> submit_access(const AccessArguments& arguments);
void begin_split(const AccessArguments& arguments);
Status end_split(const AccessKind& kind, File& file);

namespace kind {
using enum Participation;
inline constexpr AccessKind read{"read", Direction::read, Start::individual};
inline constexpr AccessKind read_all{"read_all", Direction::read, Start::individual, collective};
inline constexpr AccessKind read_at{"read_at", Direction::read, Start::offset};
inline constexpr AccessKind read_at_all{"read_at_all", Direction::read, Start::offset, collective};
inline constexpr AccessKind read_shared{"read_shared", Direction::read, Start::shared};
inline constexpr AccessKind read_ordered{"read_ordered", Direction::read, Start::ordered, collective};
inline constexpr AccessKind write{"write", Direction::write, Start::individual};
inline constexpr AccessKind write_all{"write_all", Direction::write, Start::individual, collective};
inline constexpr AccessKind write_at{"write_at", Direction::write, Start::offset};
inline constexpr AccessKind write_at_all{"write_at_all", Direction::write, Start::offset, collective};
inline constexpr AccessKind write_shared{"write_shared", Direction::write, Start::shared};
inline constexpr AccessKind write_ordered{"write_ordered", Direction::write, Start::ordered, collective};
}  // namespace kind

}  // namespace io

template <const io::AccessKind& kind>
void file_access(File& file, const void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(io::access_now({kind, file, buf, count, type}));
}

template <const io::AccessKind& kind>
void file_access_at(File& file, Count offset, const void* buf, Count count, const Datatype& type,
                    StatusSink status) {
  status.set(io::access_now({kind, file, buf, count, type, offset}));
}

template <const io::AccessKind& kind>
void file_iaccess(File& file, const void* buf, Count count, const Datatype& type,
                  HandleOf<Request>& request) {
  request = io::submit_access({kind, file, buf, count, type});
}

template <const io::AccessKind& kind>
void file_iaccess_at(File& file, Count offset, const void* buf, Count count, const Datatype& type,
                     HandleOf<Request>& request) {
  request = io::submit_access({kind, file, buf, count, type, offset});
}

template <const io::AccessKind& kind>
void file_access_begin(File& file, const void* buf, Count count, const Datatype& type) {
  io::begin_split({kind, file, buf, count, type});
}

template <const io::AccessKind& kind>
void file_access_at_begin(File& file, Count offset, const void* buf, Count count, const Datatype& type) {
  io::begin_split({kind, file, buf, count, type, offset});
}

template <const io::AccessKind& kind>
void file_access_end(File& file, const void* /*buf*/, StatusSink status) {
  status.set(io::end_split(kind, file));
}

}  // namespace ductile::mpi
