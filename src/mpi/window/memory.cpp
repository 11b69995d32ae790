#include "mpi/window/memory.hpp"

#include <unistd.h>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/job/hosts.hpp"
#include "os/peer_memory_file.hpp"
#include "os/this_process.hpp"

namespace ductile::mpi {
namespace {

template <class Record>
std::vector<Record> gather_records(Comm& comm, const Record& mine) {
  std::vector<Record> all(comm.size());
  comm.collectives().allgather(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
  return all;
}

bool is_in_own_process(const Comm& comm, Rank rank) {
  return comm.peers()[rank].process == comm.endpoint().address().process;
}

struct FilePlan {
  std::vector<Bytes> offsets;
  Bytes size = 0;
  Bytes alignment = os::page_size;
  bool has_gaps = true;
};

FilePlan plan_file(const std::vector<WinRequest>& requests) {
  const Bytes capacity = os::memory_capacity();
  FilePlan plan{.has_gaps = std::ranges::all_of(requests, &WinRequest::allows_gaps)};
  for (const WinRequest& request : requests) {
    if (request.size > capacity || request.alignment > capacity) {
      fail(ErrorClass::no_mem, "rank {} asks for {} bytes at an alignment of {}, and the host has {}",
           &request - requests.data(), request.size, request.alignment, capacity);
    }
    plan.alignment = std::max(plan.alignment, request.alignment);
  }
  plan.size =
      round_up(requests.size() * rma::Control::size_for(static_cast<Rank>(requests.size())), plan.alignment);
  for (const WinRequest& request : requests) {
    if (plan.has_gaps) {
      // A page lies near the processor that first touches it, so large parts share none.
      const Bytes apart = request.size < os::page_size ? 2 * cache_line : os::page_size;
      plan.size = round_up(plan.size, std::max(apart, request.alignment));
    }
    plan.offsets.push_back(plan.size);
    plan.size += request.size;
  }
  return plan;
}

/// The first member makes the file and the others open it there. It returns nothing unless all have mapped
/// it.
os::Mapping try_map_one_file(Comm& comm, const FilePlan& plan) {
  struct Offer {
    os::Nanoseconds stamp = os::now();
    pid_t holder = ::getpid();
    int number = -1;

    std::string label() const { return fmt::format("ductile-window-{}", stamp); }
  } offer;
  os::Descriptor offered;
  if (comm.rank() == 0) {
    error_of([&] {
      offered = os::create_memory_file(offer.label().c_str());
      os::grow_memory_file(offered, plan.size);
      offer.number = offered.get();
    });
  }
  comm.collectives().broadcast(std::as_writable_bytes(std::span(&offer, 1)), 0);
  os::Mapping mapping;
  {
    // So that no checkpoint finds the descriptor open, and no member moves between this look and the mapping.
    const messaging::Access access(comm.endpoint());
    const os::Descriptor opened = comm.rank() == 0 || !are_on_one_host(comm.peers())
                                      ? os::Descriptor()
                                      : os::open_memory_file_of(offer.holder, offer.number, offer.label());
    if (offer.number >= 0 && (opened || offered)) {
      error_of([&] { mapping = os::Mapping(opened ? opened : offered, 0, plan.size, plan.alignment); });
    }
  }
  std::uint8_t all_have_it = mapping.data() != nullptr ? 1 : 0;
  comm.collectives().allreduce(std::as_writable_bytes(std::span(&all_have_it, 1)),
                               datatype::ElementType::uint8, datatype::Operation::min);
  return all_have_it != 0 ? std::move(mapping) : os::Mapping();
}

bool try_share(Comm& comm, const std::vector<WinRequest>& requests, WinMemory& memory) {
  const WinRequest& own = requests[comm.rank()];
  const FilePlan plan = plan_file(requests);
  // A restart in the middle of an attempt changes the holder's pid.
  constexpr int attempts = 3;
  for (int attempt = 0; attempt < attempts && memory.file.data() == nullptr; ++attempt) {
    memory.file = try_map_one_file(comm, plan);
  }
  std::byte* const file = memory.file.data();
  if (file == nullptr) {
    return false;
  }
  memory.has_gaps = plan.has_gaps;
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    auto* control = reinterpret_cast<rma::Control*>(file + static_cast<Bytes>(rank) *
                                                               rma::Control::size_for(comm.size()));
    // Programs take a part with no address for an empty one, and count on addresses in a contiguous window.
    std::byte* base = plan.has_gaps && requests[rank].size == 0 ? nullptr : file + plan.offsets[rank];
    memory.targets.push_back(
        {.segment = {control, base, requests[rank].size},
         .unit = requests[rank].unit,
         .process = comm.peers()[rank].process,
         .is_always_direct = own.flavor == constant::win_flavor_shared || is_in_own_process(comm, rank)});
  }
  return true;
}

[[noreturn]] void fail_to_share(bool is_on_one_host) {
  if (!is_on_one_host) {
    fail(ErrorClass::rma_shared,
         "the ranks of comm are on several hosts, and cannot share memory; MPI_Comm_split_type with "
         "MPI_COMM_TYPE_SHARED finds those that can");
  }
  fail(ErrorClass::rma_shared,
       "not every rank can map the window: one is short of address space or descriptors, or may not open "
       "the first rank's files in /proc");
}

std::unique_ptr<std::byte, WinMemory::Free> try_allocate(Bytes size, Bytes alignment) {
  void* memory = nullptr;
  const bool has_worked = ::posix_memalign(&memory, alignment, size) == 0;
  return {has_worked ? static_cast<std::byte*>(memory) : nullptr, {}};
}

/// It has no control if memory is short.
rma::Segment make_own_segment(Rank members, const WinRequest& request, WinMemory& memory) {
  memory.control = try_allocate(rma::Control::size_for(members), alignof(rma::Control));
  auto* base = static_cast<std::byte*>(request.base);
  if (request.flavor == constant::win_flavor_allocate) {
    memory.allocation = request.size != 0 ? try_allocate(request.size, request.alignment) : nullptr;
    base = memory.allocation.get();
  } else if (request.flavor == constant::win_flavor_dynamic) {
    memory.attachments = std::make_unique<rma::Attachments>();
  }
  if (!memory.control ||
      (request.flavor == constant::win_flavor_allocate && request.size != 0 && base == nullptr)) {
    return {.size = request.size};
  }
  return {new (memory.control.get()) rma::Control(), base, request.size, memory.attachments.get()};
}

/// Members of one process use each other's pointers. Those stay good, since no member lets go of its part
/// before all have come to MPI_Win_free or have been stopped by a failure.
void keep_private(Comm& comm, const WinRequest& request, WinMemory& memory) {
  memory.targets = gather_records(comm, rma::Target{.segment = make_own_segment(comm.size(), request, memory),
                                                    .unit = request.unit,
                                                    .process = comm.endpoint().address().process});
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    rma::Target& target = memory.targets[rank];
    if (target.segment.control == nullptr) {
      fail(ErrorClass::no_mem, "rank {} cannot get the memory for a window of {} bytes", rank,
           target.segment.size);
    }
    target.is_always_direct = is_in_own_process(comm, rank);
    if (!target.is_always_direct) {
      target.segment = {.size = target.segment.size};
    }
  }
}

}  // namespace

WinMemory set_up_memory(Comm& comm, WinRequest request) {
  WinMemory memory;
  const bool is_shared = request.flavor == constant::win_flavor_shared;
  if (is_shared || request.flavor == constant::win_flavor_allocate) {
    request.sees_one_host = are_on_one_host(comm.peers());
    const std::vector<WinRequest> requests = gather_records(comm, request);
    const bool were_together = std::ranges::all_of(requests, &WinRequest::sees_one_host);
    if (were_together && try_share(comm, requests, memory)) {
      return memory;
    }
    if (is_shared) {
      fail_to_share(were_together && are_on_one_host(comm.peers()));
    }
  }
  keep_private(comm, request, memory);
  return memory;
}

}  // namespace ductile::mpi
