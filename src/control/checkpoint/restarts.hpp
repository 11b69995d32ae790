#pragma once

#include <map>
#include <vector>

#include "control/checkpoint/checkpoints.hpp"
#include "control/recovery/process_endings.hpp"

namespace ductile::control {

/// Puts a saved job on its new hosts, and takes the events that come while processes are being restored,
/// after a restart or for an evacuation. It has no state of its own.
class Restarts {
 public:
  Restarts(const JobView& job, Outbox& out, Outcome& outcome, Resources& resources, Membership& members,
           Store& store, Dictionaries& dictionaries, ProcessEndings& endings, Checkpoints& checkpoints)
      : job_(job),
        out_(out),
        outcome_(outcome),
        resources_(resources),
        members_(members),
        store_(store),
        dictionaries_(dictionaries),
        endings_(endings),
        checkpoints_(checkpoints) {}

  /// The processes of each bundle stay on one host.
  void restart(const std::vector<Host>& hosts, const Limits& limits, const std::vector<ProcessSet>& bundles);
  /// Returns false if the event has to wait until all processes are back.
  bool try_to_take(const Event& event);

 private:
  /// Returns, for each of the old hosts, its heir: the new host that takes over what it held.
  std::map<HostId, HostId> place_all(const std::vector<Host>& old_hosts,
                                     const std::vector<ProcessSet>& bundles);
  bool is_move() const { return checkpoints_.state() == Checkpoints::State::moving; }
  bool must_wait(const Event& event) const;
  void fail(int status, const std::string& reason);
  void on_death(int signal, const std::string& description);

  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Resources& resources_;
  Membership& members_;
  Store& store_;
  Dictionaries& dictionaries_;
  ProcessEndings& endings_;
  Checkpoints& checkpoints_;
};

}  // namespace ductile::control
