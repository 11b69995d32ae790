#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "os/poller.hpp"
#include "transport/stream/stream_receiver.hpp"
#include "transport/stream/stream_sender.hpp"

namespace ductile::transport::stream {

/// One endpoint's channels over sockets, one for each direction, connected on first use.
class StreamChannels : Pinned {
 public:
  /// All endpoints whose channels have the same `network` name can reach each other, once they exist.
  StreamChannels(std::string network, Address self, SinkDirectory& sinks);

  StreamSender& connect(Address destination);

  /// Delivers what has arrived, writes what is unsent, and says whether anything happened.
  bool poll();

  /// Readable when poll has something to do.
  const os::Descriptor& readiness() const { return poller_.descriptor(); }

  Traffic traffic(const ProcessSet& among) const { return traffic_among(among, senders_, receivers_); }

 private:
  std::string name_of(Address address) const;
  void handle(std::uint64_t token);

  std::string network_;
  Address self_;
  SinkDirectory& sinks_;
  os::Poller poller_;
  os::Descriptor listener_;
  std::vector<std::unique_ptr<StreamReceiver>> receivers_;
  std::vector<std::unique_ptr<StreamSender>> senders_;
};

}  // namespace ductile::transport::stream
