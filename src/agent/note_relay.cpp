#include "agent/note_relay.hpp"

#include <algorithm>

namespace ductile::agent {

void NoteRelay::send(const control::SendNote& request) {
  const control::TransportNote& note = request.note;
  if (const auto gone = sent_to_gone_.find(request.host); gone != sent_to_gone_.end()) {
    gone->second[{note.from, note.to}] = note;
  }
  handlers_.send(request.host, control::NoteArrived{note});
}

void NoteRelay::receive(HostId from, const control::TransportNote& note) {
  sent_to_gone_.erase(from);
  Recipient& recipient = recipients_[note.to.process];
  if (const Received received{from, note}; !settle(recipient, received)) {
    recipient.received[{note.from, note.to, note.bytes.empty()}] = received;
  }
}

bool NoteRelay::settle(const Recipient& recipient, const Received& received) const {
  const control::TransportNote& note = received.note;
  if (recipient.is_attached && recipient.generation == note.generation) {
    handlers_.tell(note.to.process, control::NoteArrived{note});
    return true;
  }
  // The note's generation is retired, so its sender is about to drop that attachment too.
  if (note.generation < oldest_) {
    return true;
  }
  // A note can overtake the orders that start its process. Those orders also bring the news of its
  // generation.
  const bool is_gone =
      !recipient.is_running && ordinal_of(note.to.process) < arrivals_ && note.generation <= newest_;
  if (is_gone || recipient.generation >= note.generation) {
    handlers_.send(received.from, control::NoteReturned{note});
    return true;
  }
  return false;
}

void NoteRelay::settle_all(Recipient& recipient) const {
  std::erase_if(recipient.received, [&](const auto& entry) { return settle(recipient, entry.second); });
}

void NoteRelay::on_attached(ProcessId process, control::Generation generation) {
  Recipient& recipient = recipients_[process];
  recipient.is_attached = true;
  recipient.generation = generation;
  settle_all(recipient);
}

void NoteRelay::on_detached(ProcessId process) {
  if (const auto recipient = recipients_.find(process); recipient != recipients_.end()) {
    recipient->second.is_attached = false;
    settle_all(recipient->second);
  }
}

void NoteRelay::on_ended(ProcessId process) {
  on_detached(process);
  recipients_[process].is_running = false;
  must_review_ = true;
}

void NoteRelay::overhear(const control::ToRank& message) {
  const auto* welcome = std::get_if<control::Welcome>(&message);
  const auto* placed = welcome != nullptr ? &welcome->placed : std::get_if<control::Placed>(&message);
  const control::Attachment* attachment = control::attachment_in(message);
  if (placed != nullptr && placed->hosts.size() > arrivals_) {
    arrivals_ = placed->hosts.size();
    must_review_ = true;
  }
  if (attachment != nullptr && attachment->generation > newest_) {
    newest_ = attachment->generation;
    must_review_ = true;
  }
}

void NoteRelay::retire(control::Generation generation) {
  oldest_ = std::max(oldest_, successor(generation));
  must_review_ = true;
}

void NoteRelay::forget(HostId host) {
  for (const auto& [ends, note] : std::exchange(sent_to_gone_[host], {})) {
    handlers_.tell(note.from.process, control::NoteReturned{note});
  }
  for (auto& [process, recipient] : recipients_) {
    std::erase_if(recipient.received, [host](const auto& entry) { return entry.second.from == host; });
  }
}

void NoteRelay::review() {
  if (std::exchange(must_review_, false)) {
    for (auto entry = recipients_.begin(); entry != recipients_.end();) {
      Recipient& recipient = entry->second;
      if (!recipient.is_running) {
        settle_all(recipient);
      }
      entry =
          recipient.is_running || !recipient.received.empty() ? std::next(entry) : recipients_.erase(entry);
    }
  }
}

}  // namespace ductile::agent
