#pragma once

#include <algorithm>
#include <cstdint>

#include "base/ids.hpp"

namespace ductile::messaging {

/// Credit goes back once this much is owed, or half of the sender's if that is less.
inline constexpr Bytes credit_batch = 256 * kibibyte;

/// The credit that an eager message takes: about its memory while it is in the unexpected queue.
constexpr Bytes cost_of(Bytes message_size) {
  return message_size + 128;
}

/// Bounds the memory of an endpoint's unexpected messages, by `per_peer` for each sender and `reserve` for
/// all.
struct CreditPlan {
  /// The credit is generous, because programs that rely on buffering are common and would hang without it. In
  /// a large job that would leave no bound, so there the few peers that need more borrow it.
  static constexpr CreditPlan for_job(std::uint32_t processes) {
    const Bytes share = 128 * mebibyte / processes;
    return share >= most_with_loans
               ? CreditPlan{std::min(share, 8 * mebibyte)}
               : CreditPlan{std::max(16 * mebibyte / processes, cost_of(0)), 24 * mebibyte};
  }

  /// No loan takes a sender's credit beyond this.
  static constexpr Bytes most_with_loans = 2 * credit_batch;

  Bytes per_peer = 0;
  Bytes reserve = 0;
};

/// Lends an endpoint's reserve. Loans from its first half are kept, and make later messages quick. Those from
/// the second half come back as their messages are received, so senders that have fallen silent never hold it
/// all.
class CreditReserve {
 public:
  explicit CreditReserve(CreditPlan plan) : plan_(plan) {}

  const CreditPlan& plan() const { return plan_; }
  bool is_low() const { return 2 * lent_ > plan_.reserve; }

  /// Lends at least `needed` or nothing, to a sender that has borrowed `earlier`. While there is plenty, it
  /// doubles that sender's credit, up to `ample`.
  Bytes lend(Bytes needed, Bytes earlier, Bytes ample) {
    const Bytes credit = plan_.per_peer + earlier;
    const Bytes doubling = std::min(credit, ample - std::min(credit, ample));
    const Bytes loan = 2 * (lent_ + doubling) <= plan_.reserve ? std::max(needed, doubling) : needed;
    const bool is_possible = lent_ + loan <= plan_.reserve && credit + loan <= CreditPlan::most_with_loans;
    lent_ += is_possible ? loan : 0;
    return is_possible ? loan : 0;
  }

  void repay(Bytes loan) { lent_ -= loan; }

 private:
  CreditPlan plan_;
  Bytes lent_ = 0;
};

}  // namespace ductile::messaging
