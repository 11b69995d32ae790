#include "mpi/member/member_table.hpp"

#include <algorithm>

#include "messaging/wait.hpp"
#include "mpi/job/process.hpp"
#include "runtime/endpoint_set.hpp"

namespace ductile::mpi {
namespace {

ProcessWide<MemberTable> the_members;

}  // namespace

void create_local_members(runtime::EndpointSet& endpoints) {
  the_members.create(endpoints);
}

MemberTable& local_members() {
  this_process();  // It fails if MPI has never been initialised.
  return *the_members;
}

MemberSlot::~MemberSlot() {
  const std::lock_guard lock(table_.mutex_);
  table_.vacant_.push_back(&local_member_);
}

MemberTable::MemberTable(runtime::EndpointSet& endpoints)
    : endpoints_(endpoints),
      main_(*slots_.emplace_back(std::make_unique<LocalMember>(endpoints, endpoints.main()))) {}

LocalMember& MemberTable::add_slot() {
  const EndpointIndex index = messaging::member_index(static_cast<std::uint32_t>(slots_.size()), 0);
  return *slots_.emplace_back(std::make_unique<LocalMember>(endpoints_, endpoints_.add(index)));
}

std::size_t MemberTable::room() {
  const std::lock_guard lock(mutex_);
  return messaging::max_members - slots_.size() + vacant_.size();
}

std::vector<Ref<MemberSlot>> MemberTable::admit(int count) {
  if (std::cmp_greater(count, room())) {
    // A finished request that the program has freed may be all that still holds a slot.
    for (RequestPool* pool : request_pools()) {
      pool->reap_orphans();
    }
  }
  std::vector<Ref<MemberSlot>> members;
  const std::lock_guard lock(mutex_);
  if (slots_.size() - vacant_.size() + count > messaging::max_members) {
    fail(ErrorClass::endpoints, "a process can have {} at once", messaging::max_members);
  }
  while (std::ssize(vacant_) < count) {
    vacant_.push_back(&add_slot());
  }
  // In the order of their slots, the members of a process mostly make one run of a roster.
  std::ranges::sort(vacant_, std::greater(),
                    [](LocalMember* local_member) { return local_member->endpoint().address(); });
  for (members.reserve(count); count > 0; --count) {
    vacant_.back()->take_new_address();
    members.push_back(make_ref<MemberSlot>(*this, *vacant_.back()));
    vacant_.pop_back();
  }
  return members;
}

std::vector<RequestPool*> MemberTable::request_pools() {
  std::vector<RequestPool*> pools;
  const std::lock_guard lock(mutex_);
  for (const auto& slot : slots_) {
    std::ranges::copy(slot->request_pools(), std::back_inserter(pools));
  }
  return pools;
}

void MemberTable::wait_on_all(FunctionRef<bool()> is_done, FunctionRef<messaging::Awaited()> describe) {
  std::vector<messaging::Endpoint*> all;
  for (const RequestPool* pool : request_pools()) {
    all.push_back(&pool->endpoint());
  }
  messaging::wait_until(all, is_done, describe);
}

void MemberTable::wait_for_orphans(FunctionRef<bool(const Request&)> matter) {
  for (RequestPool* pool : request_pools()) {
    if (pool->has_orphan_under_way(matter)) {
      wait_on_all([&] { return !pool->has_orphan_under_way(matter); }, [] { return messaging::Awaited{}; });
    }
    pool->reap_orphans();
  }
}

}  // namespace ductile::mpi
