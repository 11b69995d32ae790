#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/protocol/link_messages.hpp"
#include "runtime/endpoint_set.hpp"

namespace ductile::runtime {

class Process;

/// A process's access to other hosts. It loads the transport's back ends once they are needed, and passes the
/// channels' notes to and from the agent.
class OtherHosts final : transport::OutOfBand {
 public:
  OtherHosts(Process& process, control::Generation generation) : process_(process), generation_(generation) {}

  /// Waits until all that has been sent to other hosts has arrived, so that the process may end.
  void finish_sending();
  /// Whether this process has connected to another job that it reaches through the network, and not through
  /// shared memory.
  bool has_remote_neighbours() const { return has_remote_neighbours_; }

  // For the service thread.

  /// Drops the back ends before a checkpoint. They are unloaded with the last attachment that uses them.
  void unload() { backends_ = {}; }
  void on_detached();
  void on_attached(control::Generation generation);
  void on_host_address(std::string address) { address_ = std::move(address); }
  void on_host_network(control::HostNetwork network) { network_ = std::move(network); }
  void on_remote_neighbour() { has_remote_neighbours_ = true; }
  void on_note(control::TransportNote note);
  void on_note_returned(LockedEndpoints& locked, const control::TransportNote& note);

  /// Loads the back ends if they are needed now. That is slow, so call it with the endpoints unlocked if
  /// possible.
  void prepare();
  /// Acts on all that has been heard, and has the endpoints look for their routes again.
  void update(LockedEndpoints& locked);

 private:
  void send_note(Address from, Address to, const std::string& bytes) override;
  void nudge(ProcessId process) override;
  void report_unreachable(ProcessId process, const std::string& reason) override;
  void report_fallback(const std::string& reason) override;

  bool is_remote_access_wanted() const;
  bool spans_hosts() const;

  Process& process_;
  /// The current attachment. It changes only while all endpoints are locked.
  control::Generation generation_;
  /// This host's address, once the agent has told it for this attachment.
  std::optional<std::string> address_;
  std::optional<control::HostNetwork> network_;
  /// The back ends outlast an attachment, since loading is slow. The next two members are the address and the
  /// network that they were loaded for.
  transport::Backends backends_;
  std::string plain_address_;
  std::optional<FastNetwork> fast_network_;
  /// The notes that have arrived before the back end was open.
  std::vector<control::TransportNote> notes_;
  std::atomic<bool> has_remote_neighbours_{false};
  std::atomic<bool> has_had_remote_access_{false};
};

}  // namespace ductile::runtime
