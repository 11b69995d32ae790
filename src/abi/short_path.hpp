#pragma once

// The entry points that the table marks `short` first call their namesake here, with their C arguments. It
// handles the usual call: valid arguments, a plain datatype, a peer in the communicator's cache or a
// target in direct reach. For anything else it changes nothing and returns false, and the general path does
// the call and reports errors.

#include "abi/conversion.hpp"
#include "messaging/short_path.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"
#include "mpi/window/fast_path.hpp"

namespace ductile::abi::short_path {

/// The sizes of the predefined datatypes that have been used, by the low bits of their handles. Each entry
/// has the size above the handle. Those datatypes never change or go.
inline constinit std::array<std::atomic<std::uint64_t>, 256> predefined_sizes{};

/// See Datatype::plain_size. It is zero for a bad handle too.
inline Bytes plain_size_of(MPI_Datatype datatype) {
  const std::uint64_t bits = bits_of(datatype);
  std::atomic<std::uint64_t>& cached = predefined_sizes[bits % predefined_sizes.size()];
  if (const std::uint64_t entry = cached.load(std::memory_order_relaxed);
      static_cast<std::uint32_t>(entry) == bits) [[likely]] {
    return entry >> 32;
  }
  const mpi::Datatype* type = mpi::try_resolve(to_core<mpi::Datatype>(datatype));
  const Bytes size = type != nullptr ? type->plain_size() : 0;
  // In Open MPI's ABI the handle is an address, which may not fit.
  if (size != 0 && type->is_predefined() && bits >> 32 == 0) {
    cached.store(size << 32 | bits, std::memory_order_relaxed);
  }
  return size;
}

/// Calls `work(path, comm, bytes)` if the arguments are usual. Ranks and tags that are not negative are the
/// same in every ABI.
template <class Work>
bool try_with(const void* buf, int count, MPI_Datatype datatype, int tag, MPI_Comm handle, Work work) {
  // The constants that stand for an address are near zero in every ABI.
  if ((count | tag) < 0 || (reinterpret_cast<std::intptr_t>(buf) < mpi::lowest_address && count != 0))
      [[unlikely]] {
    return false;
  }
  return messaging::ShortPath::try_call([&](const messaging::ShortPath& path) {
    const Bytes element_size = plain_size_of(datatype);
    if (element_size == 0) [[unlikely]] {
      return false;
    }
    mpi::Comm* comm = handle == MPI_COMM_WORLD
                          ? mpi::try_resolve(mpi::HandleOf<mpi::Comm>{mpi::constant::comm_world})
                          : mpi::try_resolve(to_core<mpi::Comm>(handle));
    if (comm == nullptr) [[unlikely]] {
      return false;
    }
    return work(path, *comm,
                std::span(datatype::displaced(buf, 0), static_cast<std::uint32_t>(count) * element_size));
  });
}

inline bool try_send(const messaging::ShortPath& path, mpi::Comm& comm, int dest, int tag,
                     std::span<const std::byte> message) {
  return path.try_send(comm.endpoint(), comm.failure_state().peer_cache(), dest,
                       {comm.context(), comm.rank(), tag}, message);
}

inline bool send(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm handle) {
  return try_with(buf, count, datatype, tag, handle, [&](const auto& path, mpi::Comm& comm, auto message) {
    return try_send(path, comm, dest, tag, message);
  });
}

inline bool isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm handle,
                  MPI_Request* request) {
  return try_with(buf, count, datatype, tag, handle, [&](const auto& path, mpi::Comm& comm, auto message) {
    const mpi::HandleOf<mpi::Request> finished = comm.requests().finished_if_made();
    if (request == nullptr || finished.is_null() || !try_send(path, comm, dest, tag, message)) {
      return false;
    }
    *request = from_core(finished);
    return true;
  });
}

inline bool recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm handle,
                 MPI_Status* status) {
  return try_with(buf, count, datatype, tag, handle, [&](const auto& path, mpi::Comm& comm, auto room) {
    Bytes size = 0;
    if ((status == nullptr && status != MPI_STATUS_IGNORE) ||
        !path.try_receive(comm.endpoint(), comm.failure_state().peer_cache(), {comm.context(), source, tag},
                          room, size)) {
      return false;
    }
    if (status != MPI_STATUS_IGNORE) {
      store_status(status, 0, {source, tag, static_cast<Count>(size)}, false);
    }
    return true;
  });
}

/// Calls `work(win)` with access to the window's endpoint.
template <class Work>
bool try_with(MPI_Win handle, Work work) {
  return messaging::ShortPath::try_call([&](const messaging::ShortPath& path) {
    mpi::Win* win = mpi::try_resolve(to_core<mpi::Win>(handle));
    return win != nullptr && path.try_locked(win->endpoint(), [&] { return work(*win); });
  });
}

/// Calls `move(win, target, size)` for a put or get whose two sides are alike.
template <class Move>
bool try_move(const void* origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
              MPI_Win handle, Move move) {
  return reinterpret_cast<std::intptr_t>(origin) >= mpi::lowest_address &&
         try_with(handle, [&](mpi::Win& win) {
           const Displacement size = count * static_cast<Displacement>(plain_size_of(datatype));
           std::byte* target = mpi::fast_path::direct_address(win, rank, displacement, size);
           if (target != nullptr) [[likely]] {
             move(win, target, static_cast<Bytes>(size));
           }
           return target != nullptr;
         });
}

inline bool put(const void* origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
                int target_count, MPI_Datatype target_datatype, MPI_Win handle) {
  return count == target_count && datatype == target_datatype &&
         try_move(origin, count, datatype, rank, displacement, handle,
                  [&](mpi::Win& win, std::byte* target, Bytes size) {
                    mpi::fast_path::move_bytes(target, datatype::displaced(origin, 0), size);
                    win.engine().note_store();
                  });
}

inline bool get(void* origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
                int target_count, MPI_Datatype target_datatype, MPI_Win handle) {
  return count == target_count && datatype == target_datatype &&
         try_move(origin, count, datatype, rank, displacement, handle,
                  [&](mpi::Win&, std::byte* target, Bytes size) {
                    mpi::fast_path::move_bytes(datatype::displaced(origin, 0), target, size);
                  });
}

inline bool fetch_and_op(const void* origin, void* result, MPI_Datatype datatype, int rank,
                         MPI_Aint displacement, MPI_Op operation, MPI_Win handle) {
  return try_with(handle, [&](mpi::Win& win) {
    const mpi::Datatype* type = mpi::try_resolve(to_core<mpi::Datatype>(datatype));
    const mpi::Op* op = mpi::try_resolve(to_core<mpi::Op>(operation));
    std::byte* target = type != nullptr && type->is_predefined() && op != nullptr
                            ? mpi::fast_path::direct_address(win, rank, displacement, type->plain_size())
                            : nullptr;
    return target != nullptr &&
           mpi::fast_path::try_fetch_and_op_at(origin, result, *type, rank, target, *op, win);
  });
}

inline bool win_flush(int rank, MPI_Win handle) {
  return try_with(handle, [&](mpi::Win& win) { return mpi::fast_path::try_flush(rank, win); });
}

}  // namespace ductile::abi::short_path
