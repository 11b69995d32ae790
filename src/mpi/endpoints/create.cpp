#include "mpi/endpoints/create.hpp"

#include <algorithm>
#include <numeric>

#include "base/error_of.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/info/info.hpp"
#include "mpi/lifecycle/thread_level.hpp"
#include "mpi/member/member_table.hpp"

namespace ductile::mpi {
namespace {

/// How many endpoints a rank asks for. Each rank tells all others.
struct EndpointsWanted {
  std::int32_t count = 0;
  std::int32_t promises_same_count = 0;
  ErrorClass error = ErrorClass::success;
};

bool promises_same_count(const Info* info) {
  const auto value = hint(info, "same_num_ep");
  if (value && value != "true" && value != "false") {
    fail(ErrorClass::info_value, "the hint same_num_ep is '{}', and must be 'true' or 'false'", *value);
  }
  return value == "true";
}

/// The caller's existing member comes first.
std::vector<Provenance> make_provenances(const Comm& parent, int count, const Info* info) {
  if (count < 0) {
    fail(ErrorClass::endpoints, "the number of endpoints is {}, and must not be negative", count);
  }
  const auto level = hint(info, "thread_level");
  Provenance provenance = parent.provenance();
  provenance.is_concurrent = level ? parse_thread_level(*level) == constant::thread_multiple
                                   : process_provenance(provenance.session.get()).is_concurrent;
  std::vector<Provenance> provenances(std::min(count, 1), provenance);
  std::vector<Ref<MemberSlot>> admitted;
  if (const auto error = error_of([&] { admitted = local_members().admit(std::max(count - 1, 0)); })) {
    fail(ErrorClass::endpoints, "{} endpoints cannot be made: {}", count, error->what());
  }
  for (const Ref<MemberSlot>& slot : admitted) {
    provenance.local_member = &slot->local_member();
    provenance.slot = slot;
    provenances.push_back(provenance);
  }
  return provenances;
}

/// Every rank sees what every rank asks for, so all fail together.
void check_wanted(std::span<const EndpointsWanted> all_wanted, const char* whose) {
  const bool is_promised = std::ranges::any_of(all_wanted, &EndpointsWanted::promises_same_count);
  for (std::size_t rank = 0; rank < all_wanted.size(); ++rank) {
    if (all_wanted[rank].error != ErrorClass::success) {
      fail(all_wanted[rank].error,
           "{} {} cannot make the {} endpoints that it asks for, or has passed a wrong hint", whose, rank,
           all_wanted[rank].count);
    }
  }
  for (std::size_t rank = 0; is_promised && rank < all_wanted.size(); ++rank) {
    if (all_wanted[rank].count != all_wanted[0].count) {
      fail(ErrorClass::endpoints,
           "the hint same_num_ep is true, but {0} 0 asks for {1} endpoints and {0} {2} for {3}", whose,
           all_wanted[0].count, rank, all_wanted[rank].count);
    }
  }
}

Members gather_members(const collective::Blocking& collectives, std::span<const Address> mine,
                       std::span<const EndpointsWanted> all_wanted) {
  std::vector<Bytes> sizes;
  for (const EndpointsWanted& wanted : all_wanted) {
    sizes.push_back(wanted.count * sizeof(Address));
  }
  std::vector<Address> all(std::reduce(sizes.begin(), sizes.end()) / sizeof(Address));
  collectives.allgatherv(std::as_bytes(mine), std::as_writable_bytes(std::span(all)), sizes);
  return make_ref<messaging::Roster>(all);
}

std::vector<Ref<Comm>> assemble(Comm& parent, ContextId context, const std::vector<Provenance>& provenances,
                                const GatheredValues<EndpointsWanted>& all_wanted) {
  std::vector<Address> mine;
  mine.reserve(provenances.size());
  for (const Provenance& provenance : provenances) {
    mine.push_back(provenance.local_member->address());
  }
  const collective::Blocking all = parent.collectives();
  const Members remote = parent.is_inter() ? gather_members(all, mine, all_wanted.remote) : nullptr;
  const Members local = gather_members(parent.is_inter() ? all.within_side() : all, mine, all_wanted.local);
  std::vector<Ref<Comm>> comms(provenances.size());
  for (std::size_t index = 0; index < provenances.size() && !(remote && remote->size() == 0); ++index) {
    comms[index] = make_ref<Comm>(provenances[index], context, local, remote, parent.errhandler());
  }
  return comms;
}

}  // namespace

std::vector<Ref<Comm>> create_endpoints(Comm& parent, int count, HandleOf<Info> info, bool has_room) {
  // The new members have no lanes yet.
  const ContextId context = with_placement(parent.next_child_context_now(), LanePlacement::undecided);
  EndpointsWanted wanted{.count = count};
  std::vector<Provenance> provenances;
  const auto error = error_of([&] {
    const Info* hints = info.is_null() ? nullptr : &resolve(info, "info");
    wanted.promises_same_count = promises_same_count(hints) ? 1 : 0;
    if (count > 0 && !has_room) {
      fail_null("handles");
    }
    provenances = make_provenances(parent, count, hints);
  });
  wanted.error = error ? error->error_class() : ErrorClass::success;
  const GatheredValues all_wanted(parent, wanted);
  if (error) {
    throw Error(*error);
  }
  check_wanted(all_wanted.local, "rank");
  check_wanted(all_wanted.remote, "remote rank");
  return assemble(parent, context, provenances, all_wanted);
}

void comm_create_endpoints(Comm& parent, int my_num_ep, HandleOf<Info> info, HandleArray<Comm> handles) {
  const std::vector<Ref<Comm>> comms = create_endpoints(parent, my_num_ep, info, !handles.is_null());
  for (std::size_t index = 0; index < comms.size(); ++index) {
    handles.set(index, publish(comms[index]));
  }
}

}  // namespace ductile::mpi
