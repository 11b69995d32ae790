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

/// Stands between a process's endpoints and the agents, in what it takes to reach other hosts.
class OtherHosts final : transport::OutOfBand {
 public:
  OtherHosts(Process& process, control::Generation generation) : process_(process), generation_(generation) {}

  /// Waits until all that has been sent to other hosts has arrived, so that the process may end.
  void finish_sending();
  /// Whether this process has met another job that it reaches over the fabric.
  bool has_remote_neighbours() const { return has_remote_neighbours_; }

  // For the service thread.

  void on_detached();
  void on_attached(control::Generation generation);
  void on_sited(std::string address) { address_ = std::move(address); }
  void on_remote_neighbour() { has_remote_neighbours_ = true; }
  void on_invited(control::Invitation invitation);
  void on_declined(LockedEndpoints& locked, const control::Invitation& invitation);

  /// Loads libfabric if the time has come. That is slow, so call it with no loan if possible.
  void prepare();
  /// Acts on all that has been heard, and has the endpoints look for their routes again.
  void update(LockedEndpoints& locked);

 private:
  void send_note(Address from, Address to, const std::string& bytes) override;
  void nudge(ProcessId process) override;
  void report_unreachable(ProcessId process, const std::string& reason) override;

  bool is_remote_access_wanted() const;
  bool spans_hosts() const;

  Process& process_;
  /// It changes only while all endpoints are borrowed.
  control::Generation generation_;
  /// This host's, once it has been told for this attachment.
  std::optional<std::string> address_;
  std::shared_ptr<const transport::Backend> backend_;
  std::optional<std::string> backend_address_;
  /// Those that wait for the site.
  std::vector<control::Invitation> invitations_;
  std::atomic<bool> has_remote_neighbours_{false};
  std::atomic<bool> has_had_remote_access_{false};
};

}  // namespace ductile::runtime
