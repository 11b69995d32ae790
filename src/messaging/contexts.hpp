#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/pinned.hpp"
#include "messaging/failures.hpp"
#include "messaging/roster.hpp"

namespace ductile::messaging {

class ContextTable;

/// Makes a context and its members known to an endpoint while it lives, and knows what losses have done to
/// it. Any thread may use it, with or without access.
class Context : Pinned {
 public:
  /// `remote` is null unless there are two sides. It fails if the endpoint has another context with that id.
  /// If there is a parent, its revocation counts too.
  Context(ContextTable& table, ContextId id, Ref<const Roster> local, Ref<const Roster> remote,
          ContextId parent = {});
  ~Context();

  bool is_revoked() const { return is_revoked_.load(std::memory_order_acquire); }
  /// Whether a member has failed that the program has not acknowledged. Receives with a wildcard then stall.
  bool has_unacknowledged_failure() const { return has_unacknowledged_.load(std::memory_order_acquire); }
  /// What an operation that needs all members comes to.
  FailureCause collective_failure_cause() const;

  /// The members of either side that are known to have failed, in the order in which that became known.
  std::vector<Address> failed() const;
  /// Acknowledges at least the first so many of them, and returns all that have been.
  std::vector<Address> acknowledge(std::size_t count);
  std::vector<Address> acknowledged() { return acknowledge(0); }

 private:
  friend class ContextTable;

  void review(const KnownFailures& failures);
  bool is_impaired() const { return is_revoked() || !failed_.empty(); }

  ContextTable& table_;
  ContextId id_;
  ContextId parent_;
  Ref<const Roster> local_;
  Ref<const Roster> remote_;
  std::atomic<bool> is_revoked_{false};
  std::atomic<bool> has_unacknowledged_{false};
  /// Whether a member's failure is settled.
  std::atomic<bool> is_broken_{false};
  // The table's lock guards these.
  std::vector<Address> failed_;
  std::size_t acknowledged_ = 0;
};

/// The live contexts of one endpoint. Any thread may use it.
class ContextTable : Pinned {
 public:
  explicit ContextTable(const KnownFailures& failures) : failures_(failures) {}

  /// False for nearly all contexts that losses have not touched, and quick.
  bool may_be_impaired(ContextId context) const {
    const std::uint64_t impaired = impaired_.load(std::memory_order_relaxed);
    return impaired != 0 && (impaired & bit_of(context)) != 0;
  }

  /// What any operation in this plane of a context comes to.
  FailureCause failure_cause_of(ContextId context) const {
    return may_be_impaired(context) ? find_cause({context, any_source}) : FailureCause::none;
  }
  /// The same for a receive, for which no message is waiting.
  FailureCause failure_cause_of(const Envelope& wanted) const {
    return may_be_impaired(wanted.context) ? find_cause(wanted) : FailureCause::none;
  }

  /// A collective has failed, so later ones need not wait for the failure to settle.
  void break_collectives(ContextId context);
  /// Brings every context up to date with the process's losses.
  void review();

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
