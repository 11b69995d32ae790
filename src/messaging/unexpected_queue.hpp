#pragma once

#include <memory>

#include "base/function_ref.hpp"
#include "base/relaxed_counter.hpp"
#include "messaging/envelope_table.hpp"
#include "messaging/unexpected_message.hpp"

namespace ductile::messaging {

/// The messages that have arrived before their receives. Every search takes constant time, amortised.
///
/// Messages are always hashed by their envelopes. Each kind of wildcard has an index of its own, which is
/// built when such a search does not end among the oldest messages, and kept until the queue is empty.
class UnexpectedQueue {
 public:
  ~UnexpectedQueue() { clear(); }

  bool empty() const { return arrivals_.empty(); }
  void add(std::unique_ptr<UnexpectedMessage> message);

  /// The oldest message that a receive with this envelope would match, or null.
  UnexpectedMessage* find(const Envelope& wanted) { return empty() ? nullptr : search(wanted); }
  UnexpectedMessage* find_rendezvous(const Envelope& envelope, const Peer& peer,
                                     std::uint64_t rendezvous_id) const;
  std::unique_ptr<UnexpectedMessage> take(UnexpectedMessage& message);

  /// The visitor may take the message.
  void for_each(FunctionRef<void(UnexpectedMessage&)> visit);
  void clear();

  /// How many messages have ever been here, and how many are now. Any thread may ask.
  const RelaxedCounter& total() const { return total_; }
  const RelaxedCounter& size() const { return size_; }

 private:
  static Envelope with_any_tag(const Envelope& whole) { return {whole.context, whole.source, any_tag}; }
  static Envelope with_any_source(const Envelope& whole) { return {whole.context, any_source, whole.tag}; }
  static Envelope with_any_of_both(const Envelope& whole) { return {whole.context, any_source, any_tag}; }

  UnexpectedMessage* search(const Envelope& wanted);
  template <class Index>
  UnexpectedMessage* search_in(Index& index, const Envelope& wanted);
  /// An index is in use while it is not empty, and then holds every message.
  template <class Visit>
  void for_each_index_in_use(Visit visit);

  IntrusiveList<UnexpectedMessage, ByArrival> arrivals_;
  EnvelopeTable<UnexpectedMessage, ByEnvelope> by_envelope_;
  EnvelopeTable<UnexpectedMessage, BySource, with_any_tag> by_source_;
  EnvelopeTable<UnexpectedMessage, ByTag, with_any_source> by_tag_;
  EnvelopeTable<UnexpectedMessage, ByContext, with_any_of_both> by_context_;
  RelaxedCounter total_;
  RelaxedCounter size_;
};

}  // namespace ductile::messaging
