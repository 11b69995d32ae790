#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/pinned.hpp"
#include "messaging/failures.hpp"
#include "messaging/peer_cache.hpp"
#include "messaging/roster.hpp"

namespace ductile::messaging {

class ContextTable;

/// While it lives, this makes a communicator's context and members known to an endpoint. It knows whether the
/// context is revoked, and which members have failed. Any thread may use it, with or without access.
class Context : Pinned {
 public:
  /// `remote` is null except for an intercommunicator. The constructor fails if the endpoint has another
  /// context with that id. Revoking `parent` revokes this context too.
  Context(ContextTable& table, ContextId id, Ref<const Roster> local, Ref<const Roster> remote,
          ContextId parent = {});
  ~Context();

  bool is_revoked() const { return is_revoked_.load(std::memory_order_acquire); }
  /// Whether a member has failed that the program has not acknowledged. Receives with a wildcard then stall.
  bool has_unacknowledged_failure() const { return has_unacknowledged_.load(std::memory_order_acquire); }
  /// Why an operation that needs all members fails, if it does.
  FailureCause collective_failure_cause() const;

  /// The members of either side that are known to have failed, in the order in which that became known.
  std::vector<Address> failed() const;
  /// Acknowledges at least the first `count` failed members, and returns all that have been acknowledged.
  std::vector<Address> acknowledge(std::size_t count);
  std::vector<Address> acknowledged() { return acknowledge(0); }

  /// Unlike the other functions, this needs the endpoint's lock.
  PeerCache& peer_cache() { return peer_cache_; }

 private:
  friend class ContextTable;

  void review(const KnownFailures& failures);
  bool is_impaired() const { return is_revoked() || !failed_.empty(); }

  PeerCache peer_cache_;
  ContextTable& table_;
  ContextId id_;
  ContextId parent_;
  Ref<const Roster> local_;
  Ref<const Roster> remote_;
  std::atomic<bool> is_revoked_{false};
  std::atomic<bool> has_unacknowledged_{false};
  /// Whether collectives fail: a member's failure is settled (see KnownFailures), or a collective has failed.
  std::atomic<bool> is_broken_{false};
  // The table's lock guards these.
  std::vector<Address> failed_;
  std::size_t acknowledged_ = 0;
};

/// The live contexts of one endpoint. Any thread may use it.
class ContextTable : Pinned {
 public:
  explicit ContextTable(const KnownFailures& failures) : failures_(failures) {}

  /// A quick filter. It is true for a context that is revoked or has a failed member, and for few others.
  bool may_be_impaired(ContextId context) const {
    const std::uint64_t impaired = impaired_.load(std::memory_order_relaxed);
    return impaired != 0 && (impaired & bit_of(context)) != 0;
  }

  /// Why every operation in this plane of a context fails, if it does.
  FailureCause failure_cause_of(ContextId context) const {
    return may_be_impaired(context) ? find_cause({context, any_source}) : FailureCause::none;
  }
  /// Why a receive that matches no unexpected message fails, if it does.
  FailureCause failure_cause_of(const Envelope& wanted) const {
    return may_be_impaired(wanted.context) ? find_cause(wanted) : FailureCause::none;
  }

  /// A collective has failed, so later ones need not wait for the failure to settle.
  void break_collectives(ContextId context);
  /// Brings every context up to date with the process's KnownFailures.
  void review();
  /// The caller holds the endpoint's lock.
  void clear_peer_caches();

 private:
  friend class Context;

  static std::uint64_t bit_of(ContextId context) { return std::uint64_t{1} << (number(context) >> 58); }
  FailureCause find_cause(const Envelope& wanted) const;
  void update_mask();

  std::atomic<std::uint64_t> impaired_{0};
  const KnownFailures& failures_;
  mutable std::mutex mutex_;
  std::unordered_map<ContextId, Context*> live_;
};

}  // namespace ductile::messaging
