#include "messaging/contexts.hpp"

#include <algorithm>

namespace ductile::messaging {

Context::Context(ContextTable& table, ContextId id, Ref<const Roster> local, Ref<const Roster> remote,
                 ContextId parent)
    : table_(table), id_(id), parent_(parent), local_(std::move(local)), remote_(std::move(remote)) {
  const std::lock_guard lock(table_.mutex_);
  if (!table_.live_.emplace(id, this).second) {
    fail(ErrorClass::intern, "the new communicator's id, {:#x}, is that of another", number(id));
  }
  if (table_.failures_.any()) {
    review(table_.failures_);
    table_.impaired_ |= is_impaired() ? ContextTable::bit_of(id_) : 0;
  }
}

Context::~Context() {
  const std::lock_guard lock(table_.mutex_);
  table_.live_.erase(id_);
  if (is_impaired()) {
    table_.update_mask();
  }
}

FailureCause Context::collective_failure_cause() const {
  if (is_revoked()) {
    return FailureCause::revoked;
  }
  return is_broken_.load(std::memory_order_acquire) ? FailureCause::process_failed : FailureCause::none;
}

std::vector<Address> Context::failed() const {
  const std::lock_guard lock(table_.mutex_);
  return failed_;
}

std::vector<Address> Context::acknowledge(std::size_t count) {
  const std::lock_guard lock(table_.mutex_);
  acknowledged_ = std::clamp(count, acknowledged_, failed_.size());
  has_unacknowledged_ = acknowledged_ < failed_.size();
  return {failed_.begin(), failed_.begin() + static_cast<std::ptrdiff_t>(acknowledged_)};
}

void Context::review(const KnownFailures& failures) {
  is_revoked_ = failures.is_revoked(id_) || failures.is_revoked(parent_);
  const ProcessSet failed = failures.failed();
  const ProcessSet settled = failures.settled();
  std::vector<std::pair<std::uint32_t, Address>> found;
  for (const Roster* side : {local_.get(), remote_.get()}) {
    for (Rank rank = 0; side != nullptr && !failed.empty() && rank < side->size(); ++rank) {
      const Address member = (*side)[rank];
      if (const auto order = failed.index_of(member.process)) {
        found.emplace_back(*order, member);
        is_broken_ = is_broken_ || settled.contains(member.process);
      }
    }
  }
  std::ranges::sort(found);
  failed_.clear();
  for (const auto& [order, member] : found) {
    failed_.push_back(member);
  }
  has_unacknowledged_ = acknowledged_ < failed_.size();
}

void ContextTable::break_collectives(ContextId context) {
  const std::lock_guard lock(mutex_);
  if (const auto found = live_.find(on_plane(context, Plane::point_to_point)); found != live_.end()) {
    found->second->is_broken_ = true;
  }
}

void ContextTable::review() {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, context] : live_) {
    context->review(failures_);
  }
  update_mask();
}

void ContextTable::clear_peer_caches() {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, context] : live_) {
    context->peer_cache_.clear();
  }
}

FailureCause ContextTable::find_cause(const Envelope& wanted) const {
  const std::lock_guard lock(mutex_);
  const auto found = live_.find(on_plane(wanted.context, Plane::point_to_point));
  if (found == live_.end()) {
    return FailureCause::none;
  }
  const Context& context = *found->second;
  const Plane plane = plane_of(wanted.context);
  if (context.is_revoked() || (plane != Plane::point_to_point && context.is_broken_)) {
    return context.collective_failure_cause();
  }
  const Roster& senders = context.remote_ && plane <= Plane::collective ? *context.remote_ : *context.local_;
  const bool is_named = wanted.source >= 0 && wanted.source < senders.size();
  return is_named && std::ranges::count(context.failed_, senders[wanted.source]) > 0
             ? FailureCause::process_failed
             : FailureCause::none;
}

void ContextTable::update_mask() {
  std::uint64_t impaired = 0;
  for (const auto& [id, context] : live_) {
    impaired |= context->is_impaired() ? bit_of(id) : 0;
  }
  impaired_ = impaired;
}

}  // namespace ductile::messaging
