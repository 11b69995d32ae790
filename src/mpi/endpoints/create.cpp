#include "mpi/endpoints/create.hpp"

#include <algorithm>
#include <numeric>

#include "base/error_of.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/comm/census.hpp"
#include "mpi/info/info.hpp"
#include "mpi/lifecycle/thread_level.hpp"
#include "mpi/member/member_table.hpp"

namespace ductile::mpi {
namespace {

/// What each rank tells the others.
struct Wish {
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
std::vector<Origin> make_origins(const Comm& parent, int count, const Info* info) {
  if (count < 0) {
    fail(ErrorClass::endpoints, "the number of endpoints is {}, and must not be negative", count);
  }
  const auto level = hint(info, "thread_level");
  Origin origin = parent.origin();
  origin.is_concurrent = level ? parse_thread_level(*level) == constant::thread_multiple
                               : process_origin(origin.session.get()).is_concurrent;
  std::vector<Origin> origins(std::min(count, 1), origin);
  std::vector<Ref<MemberSlot>> admitted;
  if (const auto error = error_of([&] { admitted = local_members().admit(std::max(count - 1, 0)); })) {
    fail(ErrorClass::endpoints, "{} endpoints cannot be made: {}", count, error->what());
  }
  for (const Ref<MemberSlot>& slot : admitted) {
    origin.home = &slot->home();
    origin.slot = slot;
    origins.push_back(origin);
  }
  return origins;
}

/// Every rank sees every wish, so all fail together.
void check_wishes(std::span<const Wish> wishes, const char* whose) {
  const bool is_promised = std::ranges::any_of(wishes, &Wish::promises_same_count);
  for (std::size_t rank = 0; rank < wishes.size(); ++rank) {
    if (wishes[rank].error != ErrorClass::success) {
      fail(wishes[rank].error,
           "{} {} cannot make the {} endpoints that it asks for, or has passed a wrong hint", whose, rank,
           wishes[rank].count);
    }
  }
  for (std::size_t rank = 0; is_promised && rank < wishes.size(); ++rank) {
    if (wishes[rank].count != wishes[0].count) {
      fail(ErrorClass::endpoints,
           "the hint same_num_ep is true, but {0} 0 asks for {1} endpoints and {0} {2} for {3}", whose,
           wishes[0].count, rank, wishes[rank].count);
    }
  }
}

Members gather_members(const collective::Blocking& collectives, std::span<const Address> mine,
                       std::span<const Wish> wishes) {
  std::vector<Bytes> sizes;
  for (const Wish& wish : wishes) {
    sizes.push_back(wish.count * sizeof(Address));
  }
  std::vector<Address> all(std::reduce(sizes.begin(), sizes.end()) / sizeof(Address));
  collectives.allgatherv(std::as_bytes(mine), std::as_writable_bytes(std::span(all)), sizes);
  return make_ref<messaging::Roster>(all);
}

std::vector<Ref<Comm>> assemble(Comm& parent, ContextId context, const std::vector<Origin>& origins,
                                const Census<Wish>& wishes) {
  std::vector<Address> mine;
  mine.reserve(origins.size());
  for (const Origin& origin : origins) {
    mine.push_back(origin.home->address());
  }
  const collective::Blocking all = parent.collectives();
  const Members remote = parent.is_inter() ? gather_members(all, mine, wishes.remote) : nullptr;
  const Members local = gather_members(parent.is_inter() ? all.within_side() : all, mine, wishes.local);
  std::vector<Ref<Comm>> comms(origins.size());
  for (std::size_t index = 0; index < origins.size() && !(remote && remote->size() == 0); ++index) {
    comms[index] = make_ref<Comm>(origins[index], context, local, remote, parent.errhandler());
  }
  return comms;
}

}  // namespace

std::vector<Ref<Comm>> create_endpoints(Comm& parent, int count, HandleOf<Info> info, bool has_room) {
  // The new members have no lanes yet.
  const ContextId context = with_placement(parent.next_child_context_now(), Placement::undecided);
  Wish wish{.count = count};
  std::vector<Origin> origins;
  const auto error = error_of([&] {
    const Info* hints = info.is_null() ? nullptr : &resolve(info, "info");
    wish.promises_same_count = promises_same_count(hints) ? 1 : 0;
    if (count > 0 && !has_room) {
      fail_null("handles");
    }
    origins = make_origins(parent, count, hints);
  });
  wish.error = error ? error->error_class() : ErrorClass::success;
  const Census wishes(parent, wish);
  if (error) {
    throw Error(*error);
  }
  check_wishes(wishes.local, "rank");
  check_wishes(wishes.remote, "remote rank");
  return assemble(parent, context, origins, wishes);
}

void comm_create_endpoints(Comm& parent, int my_num_ep, HandleOf<Info> info, HandleArray<Comm> handles) {
  const std::vector<Ref<Comm>> comms = create_endpoints(parent, my_num_ep, info, !handles.is_null());
  for (std::size_t index = 0; index < comms.size(); ++index) {
    handles.set(index, publish(comms[index]));
  }
}

}  // namespace ductile::mpi
