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

void Matcher::clear() {
  in_order_.clear();
  posted_.clear();
  handlers_.clear();
  posted_wildcards_ = 0;
  unexpected_.clear();
}

}  // namespace ductile::messaging
