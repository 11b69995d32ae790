#pragma once

#include <deque>
#include <functional>
#include <map>

#include "launcher/agent/orders.hpp"
#include "launcher/agent/shared_files.hpp"

namespace ductile::launcher {

/// Brings the store's bytes from other hosts, for copies and for ranks that read, and serves those hosts in
/// turn. Only a few parts are asked for at a time, so a download of any size takes little memory on the way.
class StoreTransfers {
 public:
  using Send = std::function<void(HostId, const PeerMessage&)>;

  StoreTransfers(SharedFiles& files, Send send) : files_(files), send_(std::move(send)) {}

  void copy(const control::Copy& order, std::function<void(bool has_worked)> done);
  /// `done` gets a file with the piece's bytes, or null.
  void fetch(const control::Fetch& request, std::function<void(PacketChannel::Enclosure)> done);

  void serve(HostId asker, const StoreRead& request);
  void receive(HostId source, const StoreReadReply& reply);
  /// Fails the downloads from that host.
  void forget(HostId source);

 private:
  struct Download {
    PacketChannel::Enclosure file;
    /// The position in the segment that the file starts with.
    Bytes origin = 0;
    /// A copy gives its file this lease before it writes.
    std::optional<control::Lease> new_lease;
    std::function<void(bool)> done;
    bool has_worked = true;
  };

  struct Part {
    StoreRead request;
    std::shared_ptr<Download> download;
    bool is_last = false;
  };

  struct Queue {
    std::deque<Part> parts;
    /// How many parts at the front have been asked for.
    std::size_t asked = 0;
  };

  void begin(HostId source, const StoreRead& whole, Download download);
  void ask_for_more(HostId source);
  void finish(const Part& part, const std::optional<std::string>& bytes) const;

  SharedFiles& files_;
  Send send_;
  std::map<HostId, Queue> queues_;
  std::uint64_t serials_ = 0;
};

}  // namespace ductile::launcher
