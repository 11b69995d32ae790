#pragma once

#include <cstdint>
#include <map>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Hands out the job's attachments. Where wrapper scripts run several MPI programs in turn, the n-th program
/// of each process meets the n-th of the others in an attachment of their own.
class Attachments {
 public:
  explicit Attachments(std::uint32_t size = 0) : size_(size) {}

  /// The attachment for a process that begins its `run`-th MPI program, counting from 1.
  Attachment join(std::uint32_t run);
  /// The same for a process that was started later, and so is not counted.
  Attachment of_run(std::uint32_t run) const { return runs_.at(run).attachment; }
  /// Retires the attachment before that run's, if every process has moved on.
  void retire_outrun(std::uint32_t run, Actions& actions);

  /// Replaces the attachment of the first run, which alone can reattach and recover.
  Attachment renew(Medium medium, Actions& actions);

  void fields(auto& visit) { visit(size_, next_, runs_); }

 private:
  struct Run {
    Attachment attachment;
    std::uint32_t joined = 0;

    void fields(auto& visit) { visit(attachment, joined); }
  };

  Attachment make(Medium medium);

  std::uint32_t size_;
  Generation next_{1};
  std::map<std::uint32_t, Run> runs_{{1, Run{}}};
};

}  // namespace ductile::control
