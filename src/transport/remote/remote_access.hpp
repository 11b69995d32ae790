#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "transport/remote/async_polling.hpp"
#include "transport/remote/backend.hpp"

namespace ductile::transport {

/// What the job's agents do for the channels to other hosts. Any thread may call these, while it holds an
/// endpoint.
class OutOfBand {
 public:
  /// Sends a note to another endpoint's RemoteChannels. Only the job's own processes can read it, and it
  /// holds for one attachment: that is what fences off a lost host.
  ///
  /// The note comes to `on_note` at `to`, once that process has attached. If that process has ended or left
  /// the attachment, it comes back to `on_note_returned` here. It can also be lost, so repeat it until it has
  /// had its effect. An empty note is never delivered, and so only asks whether the peer is still there.
  virtual void send_note(Address from, Address to, const std::string& bytes) = 0;
  /// Has that process poll, even if it is computing.
  virtual void nudge(ProcessId process) = 0;
  /// Frames to or from that process may be lost, and its end does not explain that.
  virtual void report_unreachable(ProcessId process, const std::string& reason) = 0;
  /// This process has given up the fast network, and nothing is lost.
  virtual void report_fallback(const std::string& reason) = 0;

 protected:
  ~OutOfBand() = default;
};

/// The networks of a process.
struct Backends {
  /// TCP at the address of the host's agent, by which any two hosts of a job reach each other.
  std::shared_ptr<Backend> plain;
  /// Null, or the one to use wherever it works.
  std::shared_ptr<Backend> fast;
  /// The user has asked for the fast one, so its failure is an error.
  bool is_fast_required = false;
};

/// What all endpoints of a process share to reach other hosts, during one attachment.
struct RemoteAccess {
  RemoteAccess(Backends loaded, OutOfBand& agents) : backends(std::move(loaded)), out_of_band(agents) {}

  /// They change only while all endpoints are locked.
  Backends backends;
  OutOfBand& out_of_band;
  AsyncPolling polling;
  /// Connections over the fast network stay, but no new one is tried.
  std::atomic<bool> has_given_up_fast{false};
};

}  // namespace ductile::transport
