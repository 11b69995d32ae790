#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "messaging/envelope_table.hpp"
#include "messaging/operation.hpp"
#include "messaging/unexpected_queue.hpp"

namespace ductile::messaging {

/// The posted-receive queue and the unexpected queue of one endpoint. It matches in MPI's order: a message
/// takes the first receive that was posted for it, and a receive the first message that arrived for it. All
/// of it takes constant time.
///
/// Messages mostly come in the order of their receives. So posted receives stay in a plain queue, and are
/// hashed only when a message does not match the first.
class Matcher {
 public:
  UnexpectedQueue& unexpected() { return unexpected_; }
  const UnexpectedQueue& unexpected() const { return unexpected_; }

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

  std::vector<Receive*> posted();
  /// Forgets every receive and drops every message.
  void clear();

 private:
  static constexpr std::uint64_t not_hashed = ~std::uint64_t{0};

  void hash_all();
  Receive* take_by_hash(const Envelope& message);
  Receive* earliest_with_wildcards(Receive* exact, const Envelope& message) const;

  /// These receives were posted after all those in `posted_`.
  IntrusiveList<Receive, Receive> in_order_;
  EnvelopeTable<Receive, Receive> posted_;
  /// A handler waits for as long as its window or file lives, and must not force the others into `posted_`.
  EnvelopeTable<Receive, Receive> handlers_;
  std::uint64_t posts_ = 0;
  std::size_t posted_wildcards_ = 0;
  UnexpectedQueue unexpected_;
};

}  // namespace ductile::messaging
