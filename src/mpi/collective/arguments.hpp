#pragma once

// Checks of the arguments that collectives share. A call checks only those that matter at its rank.

#include <vector>

#include "collective/schedule/blocks.hpp"
#include "mpi/binding/arrays.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

using collective::RankBlocks;
using datatype::Buffer;

/// What a rank does in a collective that has a root.
struct RootedRole {
  RootedRole(const Comm& comm, Rank root_argument);

  /// The root, in the form that collective/collectives.hpp takes.
  Rank root;
  bool is_root = false;
  /// Whether it has a block of its own. On the root's side of an intercommunicator, no rank does.
  bool is_member = true;
};

/// Only an intracommunicator can work in place. Elsewhere MPI_IN_PLACE is checked, and refused, as a buffer.
inline bool works_in_place(const Comm& comm, const void* buffer) {
  return is_in_place(buffer) && !comm.is_inter();
}

Buffer checked_block(const void* address, Count count, HandleOf<Datatype> type, const BufferNames& names);

/// Checks a buffer that holds blocks of one size.
RankBlocks checked_blocks(const void* address, Count count, HandleOf<Datatype> type, Count blocks,
                          const BufferNames& names);

/// What a call names the arguments that describe blocks of varying size.
struct VaryingNames {
  BufferNames buffer;
  const char* displacements;
};

inline constexpr VaryingNames scattered_names{{"sendbuf", "sendcounts", "sendtype"}, "displs"};
inline constexpr VaryingNames gathered_names{{"recvbuf", "recvcounts", "recvtype"}, "displs"};
inline constexpr VaryingNames outgoing_v_names{{"sendbuf", "sendcounts", "sendtype"}, "sdispls"};
inline constexpr VaryingNames incoming_v_names{{"recvbuf", "recvcounts", "recvtype"}, "rdispls"};
inline constexpr VaryingNames outgoing_w_names{{"sendbuf", "sendcounts", "sendtypes"}, "sdispls"};
inline constexpr VaryingNames incoming_w_names{{"recvbuf", "recvcounts", "recvtypes"}, "rdispls"};

/// The blocks of a `v` form, whose displacements count elements.
std::vector<Buffer> checked_blocks(const void* address, Integers counts, Integers displacements,
                                   HandleOf<Datatype> type, Count blocks, const VaryingNames& names);

/// The blocks of a `w` form, whose displacements count bytes.
std::vector<Buffer> checked_blocks(const void* address, Integers counts, Integers displacements,
                                   HandleArray<Datatype> types, Count blocks, const VaryingNames& names);

/// One element of an array of counts.
Count checked_count(Integers counts, Count index, const char* argument);

[[noreturn, gnu::cold]] void fail_aliased(const void* address, const char* first, const char* second);

/// Fails if two buffers begin with the same byte. Other overlaps are too costly to find.
inline void require_apart(const Buffer& sent, const Buffer& received, const char* sent_name = "sendbuf",
                          const char* received_name = "recvbuf") {
  const auto first_byte = [](const Buffer& buffer) {
    return datatype::displaced(buffer.data(),
                               buffer.is_contiguous() ? 0 : buffer.layout()->true_lower_bound());
  };
  if (first_byte(sent) == first_byte(received) && sent.size() != 0 && received.size() != 0) [[unlikely]] {
    fail_aliased(first_byte(sent), sent_name, received_name);
  }
}

}  // namespace ductile::mpi
