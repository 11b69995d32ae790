#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/function_ref.hpp"
#include "base/relaxed_counter.hpp"
#include "messaging/envelope_table.hpp"
#include "messaging/operation.hpp"
#include "messaging/unexpected_message.hpp"

namespace ductile::messaging {

/// The posted-receive queue and the unexpected queue of one endpoint. It matches in MPI's order: a message
/// takes the first receive that was posted for it, and a receive the first message that arrived for it. All
/// of it takes constant time, except that a receive with a wildcard walks the unexpected messages of its
/// context.
///
/// Messages mostly come in the order of their receives. So posted receives stay in a plain queue, and are
/// hashed only when a message does not match the first.
class Matcher {
 public:
  ~Matcher() { clear(); }

  bool has_posted() const { return !in_order_.empty() || !posted_.empty(); }

  void post(Receive& receive) {
    in_order_.push_back(receive);
    receive.posted_as_ = not_hashed;
  }

  /// Moves the receive of an ActiveMessageHandler, which has just been posted, to `handlers_`.
  void set_apart(Receive& receive);

  static bool is_posted(const Receive& receive) { return receive.posted_as_ != 0; }

  void unpost(Receive& receive) {
    if (std::exchange(receive.posted_as_, 0) == not_hashed) {
      receive.unlink();
    } else if (receive.envelope.tag == active_tag) {
      handlers_.remove(receive);
    } else {
      posted_.remove(receive);
      posted_wildcards_ -= receive.envelope.has_wildcard() ? 1 : 0;
    }
  }

  /// Takes out the receive that a message with this envelope matches, if there is one.
  Receive* take_posted(const Envelope& message) {
    if (posted_.empty() && !in_order_.empty() && in_order_.front().envelope.admits(message)) [[likely]] {
      Receive& first = in_order_.pop_front();
      first.posted_as_ = 0;
      return &first;
    }
    return take_by_hash(message);
  }

  void add_unexpected(std::unique_ptr<UnexpectedMessage> message);
  /// How many messages have ever been in the unexpected queue, and how many are now. Any thread may ask.
  const RelaxedCounter& unexpected_total() const { return unexpected_total_; }
  const RelaxedCounter& unexpected_now() const { return unexpected_now_; }

  /// The unexpected message that a receive with this envelope would match, or null.
  UnexpectedMessage* find_unexpected(const Envelope& wanted) const {
    return unexpected_.empty() ? nullptr : search_unexpected(wanted);
  }

  UnexpectedMessage* find_rendezvous(const Envelope& envelope, const Peer& peer,
                                     std::uint64_t rendezvous_id) const;
  std::unique_ptr<UnexpectedMessage> take(UnexpectedMessage& message);

  std::vector<Receive*> posted();
  /// The visitor may take the message.
  void for_each_unexpected(FunctionRef<void(UnexpectedMessage&)> visit);

  /// Forgets every receive and drops every message.
  void clear();

 private:
  using Arrivals = IntrusiveList<UnexpectedMessage, ByArrival>;
  static constexpr std::size_t arrival_lists = 61;

  /// Active messages have the last list, since a handler searches its list for each one that it takes.
  static std::size_t list_of(const Envelope& envelope) {
    return envelope.tag == active_tag ? arrival_lists : number(envelope.context) % arrival_lists;
  }
  static constexpr std::uint64_t not_hashed = ~std::uint64_t{0};

  void hash_all();
  Receive* take_by_hash(const Envelope& message);
  Receive* earliest_with_wildcards(Receive* exact, const Envelope& message) const;
  UnexpectedMessage* search_unexpected(const Envelope& wanted) const;

  /// These receives were posted after all those in `posted_`.
  IntrusiveList<Receive, Receive> in_order_;
  EnvelopeTable<Receive, Receive> posted_;
  /// A handler waits for as long as its window or file lives, and must not force the others into `posted_`.
  EnvelopeTable<Receive, Receive> handlers_;
  std::uint64_t posts_ = 0;
  std::size_t posted_wildcards_ = 0;
  EnvelopeTable<UnexpectedMessage, ByEnvelope> unexpected_;
  std::array<Arrivals, arrival_lists + 1> arrivals_;
  RelaxedCounter unexpected_total_;
  RelaxedCounter unexpected_now_;
};

}  // namespace ductile::messaging
