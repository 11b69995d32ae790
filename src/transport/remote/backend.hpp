#pragma once

// The one interface to other hosts. To add a network, implement Backend and RemoteChannels in a folder beside
// fabric/, and choose it in transport/backends.cpp. Nothing above transport/ knows which back end is in use.

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "transport/channel/channel.hpp"
#include "transport/remote/async_polling.hpp"

namespace ductile::transport {

/// What a back end can have the job's agents do, outside its own network. Any thread may call these, while it
/// holds an endpoint.
class OutOfBand {
 public:
  /// Sends a note, such as an address and a key, to the back end of another endpoint. Only the job's own
  /// processes can read it, and it holds for one attachment: that is what fences off a lost host.
  ///
  /// The note comes to RemoteChannels::on_note at `to`, once that process has attached. It comes back to
  /// on_note_returned here once that process has ended or left the attachment, even if it was delivered
  /// before. It can also be lost, so repeat it until it has had its effect. An empty note is never delivered,
  /// but is returned like any other, and so asks whether the peer is still there.
  virtual void send_note(Address from, Address to, const std::string& bytes) = 0;
  /// Has that process poll, even if it is computing.
  virtual void nudge(ProcessId process) = 0;
  /// Frames to or from that process may be lost, and its end does not explain that.
  virtual void report_unreachable(ProcessId process, const std::string& reason) = 0;

 protected:
  ~OutOfBand() = default;
};

/// One endpoint's channels to and from other hosts. One thread uses it at a time. Once it is destroyed, the
/// network touches none of the endpoint's buffers.
class RemoteChannels : Pinned {
 public:
  virtual ~RemoteChannels() = default;

  /// The sender may be full until the back end has found the peer. If the peer has ended, it drops frames.
  virtual FrameSender& sender_to(Address destination) = 0;
  /// See OutOfBand::send_note.
  virtual void on_note(Address from, const std::string& bytes) = 0;
  virtual void on_note_returned(Address to) = 0;
  /// No transfer to or from these processes touches memory after this.
  virtual void give_up_on(const ProcessSet& dead) = 0;
  /// The job has ended, and another may take its processes' ids. No sender to them is used again.
  virtual void forget(JobNumber job) = 0;

  /// Sends what is batched, delivers what has arrived, and says whether anything happened. The wait loop
  /// calls it on every turn, so an idle back end may do nothing on most calls.
  virtual bool poll() = 0;
  /// Has the next poll do all that it can.
  virtual void force_full_poll() = 0;
  /// If it succeeds, one of the descriptors of `readiness` is readable as soon as there is a reason to poll.
  virtual bool try_prepare_to_sleep() = 0;
  virtual std::span<const os::Descriptor> readiness() const = 0;

  /// What a process has sent may be lost if it ends too soon. So before it ends it asks its peers to confirm
  /// all frames so far, and polls until they have, or cannot any more.
  virtual void request_confirmation() = 0;
  virtual bool is_confirmed() const = 0;

  /// Whether a channel is being set up, or has failed for a reason that is not known yet.
  virtual bool is_unsettled() const = 0;
  /// Counts the frames to and from these processes. A frame that is dropped counts as sent.
  virtual Traffic traffic(const ProcessSet& among) const = 0;
};

struct RemoteAccess;

/// One kind of network, at one of this host's addresses. It holds no descriptor, so it is kept from one
/// attachment to the next, and across a checkpoint. Any thread may use it.
class Backend : Pinned {
 public:
  virtual ~Backend() = default;

  /// The channels deliver frames to `sinks`. They keep in `due` the time by which they must be polled again,
  /// and tell `access.polling` whenever they bring it forward.
  virtual std::unique_ptr<RemoteChannels> open_channels(RemoteAccess& access, Address self,
                                                        SinkDirectory& sinks,
                                                        std::atomic<os::Nanoseconds>& due) const = 0;
};

/// What all endpoints of a process share to reach other hosts, during one attachment.
struct RemoteAccess {
  RemoteAccess(std::shared_ptr<const Backend> loaded, OutOfBand& agents)
      : backend(std::move(loaded)), out_of_band(agents) {}

  std::shared_ptr<const Backend> backend;
  OutOfBand& out_of_band;
  AsyncPolling polling;
};

}  // namespace ductile::transport
