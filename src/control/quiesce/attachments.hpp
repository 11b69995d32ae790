#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// Hands out the job's attachments: the arenas and connections through which ranks reach each other. Where
/// wrapper scripts run several MPI programs in turn, the n-th program of each process, its n-th "run", meets
/// the n-th of the others in an attachment of their own.
class Attachments {
 public:
  Attachments(Outbox& out, std::uint32_t founders) : out_(out), founders_(founders) {}

  /// The attachment for a founder, one of the job's first processes, that begins a run. Runs count from 1.
  Attachment join(std::uint32_t run) {
    if (!runs_.contains(run)) {
      runs_[run].attachment = make(Medium::shared_memory);
    }
    ++runs_[run].joined;
    return runs_[run].attachment;
  }

  /// The same for a process that was started later, and so is not counted.
  Attachment of_run(std::uint32_t run) const { return runs_.at(run).attachment; }

  /// Retires the attachment of the run before this one, if every founder has moved on.
  void retire_previous(std::uint32_t run) {
    if (run > 1 && runs_.at(run).joined == founders_) {
      out_.emit(Retire{runs_.at(run - 1).attachment.generation});
    }
  }

  /// Replaces the attachment of the first run, which alone can reattach and recover.
  Attachment renew(Medium medium) {
    Run& first = runs_.at(1);
    out_.emit(Retire{first.attachment.generation});
    first = Run{make(medium)};
    return first.attachment;
  }

  saved::Attachments save() const { return {of_run(1), runs_.at(1).joined}; }

  void load(const saved::Attachments& saved) {
    runs_.at(1) = {saved.current, saved.joined};
    next_ = successor(saved.current.generation);
  }

 private:
  struct Run {
    Attachment attachment;
    std::uint32_t joined = 0;
  };

  Attachment make(Medium medium) { return {std::exchange(next_, successor(next_)), medium}; }

  Outbox& out_;
  std::uint32_t founders_;
  Generation next_{1};
  std::map<std::uint32_t, Run> runs_{{1, Run{}}};
};

}  // namespace ductile::control
