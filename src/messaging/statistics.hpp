#pragma once

#include "base/ids.hpp"
#include "base/relaxed_counter.hpp"

namespace ductile::messaging {

/// What an endpoint has done since it was made, for the tool interface. Any thread may read it.
struct Statistics {
  void count_sent(Bytes size) {
    messages_sent.add();
    bytes_sent.add(size);
  }

  void count_received(Bytes size) {
    messages_received.add();
    bytes_received.add(size);
  }

  std::uint64_t messages() const { return messages_sent.value() + messages_received.value(); }

  RelaxedCounter messages_sent;
  RelaxedCounter bytes_sent;
  RelaxedCounter messages_received;
  RelaxedCounter bytes_received;
  /// The sends that had to wait for their receives to be posted.
  RelaxedCounter rendezvous_sends;
};

}  // namespace ductile::messaging
