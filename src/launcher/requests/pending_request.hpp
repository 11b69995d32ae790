#pragma once

#include <optional>
#include <string>

#include "launcher/requests/messages.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// A request to a running job that may take long, such as a resize or a checkpoint. The waits show their
/// progress, under an `activity` such as "saving melt".
class PendingRequest {
 public:
  /// Sends the request. Fails if there is no such job.
  PendingRequest(std::string job, const ToJob& message);

  /// Returns whether the answer has come, or the job has ended.
  bool wait(os::Nanoseconds time_limit, const std::string& activity) const;
  /// For a request that takes a checkpoint, whose phases it shows.
  void wait_through_checkpoint(const std::string& activity) const;
  void wait_for_end_of_job(os::Nanoseconds time_limit) const;

  /// Withdraws the request, and waits for the answer that it still gets. Fails if the launcher gives none.
  void withdraw() const;

  /// Nothing if the job has ended without answering.
  std::optional<FromJob> take_answer() const;

 private:
  std::string job_;
  os::Descriptor socket_;
  os::Descriptor launcher_;
};

}  // namespace ductile::launcher
