#include "messaging/unexpected_queue.hpp"

namespace ductile::messaging {

template <class Visit>
void UnexpectedQueue::for_each_index_in_use(Visit visit) {
  const auto visit_if_in_use = [&](auto&... indexes) { ((indexes.empty() ? void() : visit(indexes)), ...); };
  visit_if_in_use(by_source_, by_tag_, by_context_);
}

void UnexpectedQueue::add(std::unique_ptr<UnexpectedMessage> message) {
  UnexpectedMessage& held = *message.release();
  arrivals_.push_back(held);
  by_envelope_.insert(held);
  for_each_index_in_use([&](auto& index) { index.insert(held); });
  total_.add();
  size_.add();
}

template <class Index>
UnexpectedMessage* UnexpectedQueue::search_in(Index& index, const Envelope& wanted) {
  constexpr int longest_walk = 16;
  if (index.empty()) {
    int walked = 0;
    UnexpectedMessage* last = arrivals_.find([&](const UnexpectedMessage& message) {
      return ++walked > longest_walk || wanted.admits(message.envelope);
    });
    if (walked <= longest_walk) {
      return last;
    }
    for (UnexpectedMessage& message : arrivals_) {
      index.insert(message);
    }
  }
  return index.find(wanted);
}

UnexpectedMessage* UnexpectedQueue::search(const Envelope& wanted) {
  if (wanted.source != any_source) {
    return wanted.tag == any_tag ? search_in(by_source_, wanted) : by_envelope_.find(wanted);
  }
  return wanted.tag == any_tag ? search_in(by_context_, wanted) : search_in(by_tag_, wanted);
}

UnexpectedMessage* UnexpectedQueue::find_rendezvous(const Envelope& envelope, const Peer& peer,
                                                    std::uint64_t rendezvous_id) const {
  return by_envelope_.find(envelope, [&](const UnexpectedMessage& message) {
    return &message.peer == &peer && message.fields.rendezvous_id == rendezvous_id;
  });
}

std::unique_ptr<UnexpectedMessage> UnexpectedQueue::take(UnexpectedMessage& message) {
  message.ListLink<ByArrival>::unlink();
  by_envelope_.remove(message);
  for_each_index_in_use([&](auto& index) { index.remove(message); });
  size_.decrement();
  return std::unique_ptr<UnexpectedMessage>(&message);
}

void UnexpectedQueue::for_each(FunctionRef<void(UnexpectedMessage&)> visit) {
  for (UnexpectedMessage& message : arrivals_) {
    visit(message);
  }
}

void UnexpectedQueue::clear() {
  for_each([this](UnexpectedMessage& message) { take(message); });
}

}  // namespace ductile::messaging
