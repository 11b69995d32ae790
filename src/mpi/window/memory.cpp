#include "mpi/window/memory.hpp"

#include <unistd.h>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/job/hosts.hpp"
#include "mpi/job/process.hpp"
#include "os/real_pid.hpp"
#include "os/shared_memory.hpp"
#include "os/this_process.hpp"
#include "runtime/process.hpp"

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

/// The file of the members that are on the caller's host.
struct FilePlan {
  std::vector<Rank> members;
  std::vector<Bytes> offsets;
  Bytes size = 0;
  Bytes alignment = os::page_size();
  bool has_gaps = true;
};

void require_room_on_host(const std::vector<WinParameters>& all, Rank rank) {
  const Bytes capacity = os::memory_capacity();
  if (all[rank].size > capacity || all[rank].alignment > capacity) {
    fail(ErrorClass::no_mem, "rank {} asks for {} bytes at an alignment of {}, and the host has {}", rank,
         all[rank].size, all[rank].alignment, capacity);
  }
}

FilePlan plan_file(const std::vector<WinParameters>& all, Rank first_on_host) {
  FilePlan plan{.has_gaps = std::ranges::all_of(all, &WinParameters::allows_gaps)};
  for (Rank rank = 0; rank < std::ssize(all); ++rank) {
    if (all[rank].first_on_host == first_on_host) {
      require_room_on_host(all, rank);
      plan.members.push_back(rank);
      plan.alignment = std::max(plan.alignment, all[rank].alignment);
    }
  }
  plan.size = round_up(plan.members.size() * sizeof(rma::TargetLocks), plan.alignment);
  for (const Rank rank : plan.members) {
    if (plan.has_gaps) {
      // A page lies near the processor that first touches it, so large parts share none.
      const Bytes apart = all[rank].size < os::page_size() ? 2 * cache_line : os::page_size();
      plan.size = round_up(plan.size, std::max(apart, all[rank].alignment));
    }
    plan.offsets.push_back(plan.size);
    plan.size += all[rank].size;
  }
  return plan;
}

/// Ranks in user or pid namespaces of their own cannot open each other's files, but their agent can.
os::Descriptor open_file_of(pid_t holder, const control::OpenPeerFile& file) {
  os::Descriptor opened = os::open_memory_file_of(holder, file.descriptor, file.label);
  if (!opened && this_process().has_agent()) {
    error_of([&] { opened = this_process().agent().open_peer_file(file); });
  }
  return opened;
}

/// The first member of each host makes its file, and the others open it there. It returns nothing unless all
/// have mapped theirs. A plan may have no members, and then fails.
os::Mapping try_map_files(Comm& comm, const FilePlan& plan) {
  struct FileLocation {
    os::Nanoseconds stamp = os::now();
    pid_t holder = os::real_pid();
    int number = -1;

    std::string label() const { return fmt::format("ductile-window-{}", stamp); }
  } location;
  const Rank maker = plan.members.empty() ? comm.rank() : plan.members.front();
  os::Descriptor created;
  if (comm.rank() == maker && !plan.members.empty()) {
    error_of([&] {
      created = os::create_memory_file(location.label().c_str());
      os::grow_memory_file(created, plan.size);
      location.number = created.get();
    });
  }
  location = gather_records(comm, location)[maker];
  os::Mapping mapping;
  if (location.number >= 0) {
    const Members sharers = select_members(comm.peers(), plan.members);
    // Access keeps checkpoints out. So none finds the descriptor open, and no member moves to another host
    // between the check and the mapping.
    const messaging::Access access(comm.endpoint());
    const os::Descriptor opened =
        comm.rank() == maker || !are_on_one_host(*sharers)
            ? os::Descriptor()
            : open_file_of(location.holder, {comm.peers()[maker].process, location.number, location.label()});
    if (opened || created) {
      error_of([&] { mapping = os::Mapping(opened ? opened : created, 0, plan.size, plan.alignment); });
    }
  }
  std::uint8_t all_have_it = mapping.data() != nullptr ? 1 : 0;
  comm.collectives().allreduce(std::as_writable_bytes(std::span(&all_have_it, 1)),
                               datatype::ElementType::uint8, datatype::ReduceOp::min);
  return all_have_it != 0 ? std::move(mapping) : os::Mapping();
}

bool try_share(Comm& comm, const std::vector<WinParameters>& all, const FilePlan& plan, WinMemory& memory) {
  // A restart in the middle of an attempt changes the holder's pid.
  constexpr int attempts = 3;
  for (int attempt = 0; attempt < attempts && memory.file.data() == nullptr; ++attempt) {
    memory.file = try_map_files(comm, plan);
  }
  std::byte* const file = memory.file.data();
  if (file == nullptr) {
    return false;
  }
  memory.has_gaps = plan.has_gaps;
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    memory.targets.push_back(
        {.exposed = {.size = all[rank].size}, .unit = all[rank].unit, .process = comm.peers()[rank].process});
  }
  for (std::size_t place = 0; place < plan.members.size(); ++place) {
    const Rank rank = plan.members[place];
    rma::Target& target = memory.targets[rank];
    target.exposed.locks = reinterpret_cast<rma::TargetLocks*>(file + place * sizeof(rma::TargetLocks));
    // Programs take a null address to mean an empty part, but count on addresses in a contiguous window.
    target.exposed.base = plan.has_gaps && all[rank].size == 0 ? nullptr : file + plan.offsets[place];
    target.is_always_direct =
        all[rank].flavor == constant::win_flavor_shared || is_in_own_process(comm, rank);
  }
  return true;
}

/// For an allocated window across hosts. If one host lacks memory, its members go on with an empty plan, so
/// that the call does not fail only there.
bool try_share_within_hosts(Comm& comm, const std::vector<WinParameters>& all, WinMemory& memory) {
  FilePlan plan;
  error_of([&] { plan = plan_file(all, all[comm.rank()].first_on_host); });
  const auto shares_host = [&](const WinParameters& member) {
    return member.first_on_host != &member - all.data();
  };
  return std::ranges::any_of(all, shares_host) && try_share(comm, all, plan, memory);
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

/// The result's `locks` is null if memory is short.
rma::ExposedMemory expose_own_memory(const WinParameters& parameters, WinMemory& memory) {
  memory.locks = try_allocate(sizeof(rma::TargetLocks), alignof(rma::TargetLocks));
  auto* base = static_cast<std::byte*>(parameters.base);
  if (parameters.flavor == constant::win_flavor_allocate) {
    memory.allocation = parameters.size != 0 ? try_allocate(parameters.size, parameters.alignment) : nullptr;
    base = memory.allocation.get();
  } else if (parameters.flavor == constant::win_flavor_dynamic) {
    memory.attached = std::make_unique<rma::AttachedMemory>();
  }
  if (!memory.locks ||
      (parameters.flavor == constant::win_flavor_allocate && parameters.size != 0 && base == nullptr)) {
    return {.size = parameters.size};
  }
  return {new (memory.locks.get()) rma::TargetLocks(), base, parameters.size, memory.attached.get()};
}

/// Members of one process use each other's pointers. Those stay good, since no member lets go of its part
/// before all have come to MPI_Win_free or have been stopped by a failure.
void keep_private(Comm& comm, const WinParameters& parameters, WinMemory& memory) {
  memory.targets = gather_records(comm, rma::Target{.exposed = expose_own_memory(parameters, memory),
                                                    .unit = parameters.unit,
                                                    .process = comm.endpoint().address().process});
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    rma::Target& target = memory.targets[rank];
    if (target.exposed.locks == nullptr) {
      fail(ErrorClass::no_mem, "rank {} cannot get the memory for a window of {} bytes", rank,
           target.exposed.size);
    }
    target.is_always_direct = is_in_own_process(comm, rank);
    if (!target.is_always_direct) {
      target.exposed = {.size = target.exposed.size};
    }
  }
}

}  // namespace

WinMemory set_up_memory(Comm& comm, WinParameters parameters) {
  WinMemory memory;
  const bool is_shared = parameters.flavor == constant::win_flavor_shared;
  if (is_shared || parameters.flavor == constant::win_flavor_allocate) {
    parameters.first_on_host = first_on_own_host(comm.peers(), comm.rank());
    const std::vector<WinParameters> all = gather_records(comm, parameters);
    const bool were_together = std::ranges::count(all, 0, &WinParameters::first_on_host) == comm.size();
    if (were_together ? try_share(comm, all, plan_file(all, 0), memory)
                      : !is_shared && try_share_within_hosts(comm, all, memory)) {
      return memory;
    }
    if (is_shared) {
      fail_to_share(were_together && are_on_one_host(comm.peers()));
    }
  }
  keep_private(comm, parameters, memory);
  return memory;
}

}  // namespace ductile::mpi
