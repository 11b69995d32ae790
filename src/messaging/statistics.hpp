#pragma once

#include "base/ids.hpp"
#include "base/tally.hpp"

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

  Tally messages_sent;
  Tally bytes_sent;
  Tally messages_received;
  Tally bytes_received;
  /// The sends that had to wait for their receives to be posted.
  Tally rendezvous_sends;
};

}  // namespace ductile::messaging
