#pragma once

#include <optional>
#include <span>
#include <variant>

#include "control/protocol/job_messages.hpp"

namespace ductile::agent {

/// What the cores of two hosts say to each other. A Said is a rank's message for another job, on its way to
/// mpiexec's host.
using CoreMessage = std::variant<control::NoteArrived, control::NoteReturned, control::Nudge, control::Said>;

/// All that the Core does to the world. The launcher implements it with processes and sockets, and the
/// simulator with models of them. Only `discard_process` may call back into the Core.
class Host {
 public:
  virtual void send_to_controller(control::Event event) = 0;
  virtual void send_to_core(HostId host, const CoreMessage& message) = 0;

  /// Whether the process, if it were started now, would come from a checkpoint.
  virtual bool has_image_of(ProcessId process) const = 0;
  /// Returns the reason if the process cannot be started.
  virtual std::optional<control::Broken> start_process(const control::Start& order) = 0;
  virtual void discard_process(control::Incarnation who) = 0;

  /// Sends the message to connected ranks, with the arena or store segment that it names. It makes that file
  /// even if there is no recipient, since a later order may need it.
  virtual void send_to_ranks(std::span<const ProcessId> recipients, const control::ToRank& message) = 0;
  /// Has a connected rank make progress.
  virtual void nudge(ProcessId process) = 0;
  /// Gets a piece of the store from another host, and answers the rank's question with it.
  virtual void fetch(control::Incarnation who, control::Ticket ticket, const control::Fetch& request) = 0;
  /// The last of the ranks that were asked for their status has answered or gone.
  virtual void on_all_statuses() = 0;

  // Only mpiexec's host is connected to other jobs.

  /// Takes a message for which `is_for_other_job` holds, or a Withdraw. Returns whether it concerned another
  /// job.
  virtual bool try_to_pass_to_other_job(HostId sender_host, const control::Said& said) = 0;
  virtual void answer_other_job(ProcessId process, const control::ToRank& message) = 0;
  virtual void tell_other_jobs(const control::ToRank& message) = 0;

 protected:
  ~Host() = default;
};

}  // namespace ductile::agent
