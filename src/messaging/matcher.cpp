#include "messaging/matcher.hpp"

#include <algorithm>
#include <iterator>

namespace ductile::messaging {

void Matcher::hash_all() {
  while (!in_order_.empty()) {
    Receive& receive = in_order_.pop_front();
    posted_.insert(receive);
    receive.posted_as_ = ++posts_;
    posted_wildcards_ += receive.envelope.has_wildcard() ? 1 : 0;
  }
}

void Matcher::set_apart(Receive& receive) {
  receive.unlink();
  handlers_.insert(receive);
  receive.posted_as_ = ++posts_;
}

Receive* Matcher::take_by_hash(const Envelope& message) {
  Receive* receive = nullptr;
  if (message.tag == active_tag) {
    receive = handlers_.find({message.context, any_source, active_tag});
  } else {
    hash_all();
    receive = posted_.find(message);
    receive = posted_wildcards_ != 0 ? earliest_with_wildcards(receive, message) : receive;
  }
  if (receive != nullptr) {
    unpost(*receive);
  }
  return receive;
}

std::vector<Receive*> Matcher::posted() {
  hash_all();
  std::vector<Receive*> receives = posted_.items();
  std::ranges::copy(handlers_.items(), std::back_inserter(receives));
  return receives;
}

Receive* Matcher::earliest_with_wildcards(Receive* exact, const Envelope& message) const {
  Receive* earliest = exact;
  for (const Envelope& pattern :
       {Envelope{message.context, any_source, message.tag},
        Envelope{message.context, message.source, any_tag}, Envelope{message.context, any_source, any_tag}}) {
    Receive* candidate = posted_.find(pattern);
    if (candidate != nullptr && (earliest == nullptr || candidate->posted_as_ < earliest->posted_as_)) {
      earliest = candidate;
    }
  }
  return earliest;
}

void Matcher::add_unexpected(std::unique_ptr<UnexpectedMessage> message) {
  unexpected_.insert(*message);
  unexpected_total_.add();
  unexpected_now_.add();
  UnexpectedMessage& held = *message.release();
  arrivals_[list_of(held.envelope)].push_back(held);
}

UnexpectedMessage* Matcher::search_unexpected(const Envelope& wanted) const {
  if (!wanted.has_wildcard()) {
    return unexpected_.find(wanted);
  }
  return arrivals_[list_of(wanted)].find(
      [&](const UnexpectedMessage& message) { return wanted.admits(message.envelope); });
}

UnexpectedMessage* Matcher::find_rendezvous(const Envelope& envelope, const Peer& peer,
                                            std::uint64_t rendezvous_id) const {
  return unexpected_.find(envelope, [&](const UnexpectedMessage& message) {
    return &message.peer == &peer && message.fields.rendezvous_id == rendezvous_id;
  });
}

std::unique_ptr<UnexpectedMessage> Matcher::take(UnexpectedMessage& message) {
  unexpected_.remove(message);
  unexpected_now_.decrement();
  message.ListLink<ByArrival>::unlink();
  return std::unique_ptr<UnexpectedMessage>(&message);
}

void Matcher::for_each_unexpected(FunctionRef<void(UnexpectedMessage&)> visit) {
  for (Arrivals& arrivals : arrivals_) {
    for (UnexpectedMessage& message : arrivals) {
      visit(message);
    }
  }
}

void Matcher::clear() {
  in_order_.clear();
  posted_.clear();
  handlers_.clear();
  posted_wildcards_ = 0;
  for_each_unexpected([this](UnexpectedMessage& message) { take(message); });
}

}  // namespace ductile::messaging
