#pragma once

#include <optional>
#include <string>

#include "control/checkpoint/checkpoints.hpp"
#include "control/questions/dictionaries.hpp"

namespace ductile::control {

/// Moves the job off a host, one host at a time. A checkpoint moves the processes. Then the store leaves the
/// host, and the host is given back, like one that a resize has emptied.
class Evacuations {
 public:
  Evacuations(const JobView& job, Outbox& out, Resources& resources, Membership& members, Store& store,
              Replication& replication, Dictionaries& dictionaries, Checkpoints& checkpoints)
      : job_(job),
        out_(out),
        resources_(resources),
        members_(members),
        store_(store),
        replication_(replication),
        dictionaries_(dictionaries),
        checkpoints_(checkpoints) {}

  void on(const EvacuationAsked& request);
  void on(const SavedForEvacuation& notice);
  void on(const NotSavedForEvacuation& notice) { end(notice.reason); }
  void on_host_lost(HostId host);
  void on_host_released(HostId host);
  /// Has the store leave the host once the processes have.
  void review();

 private:
  struct Evacuation {
    ClientId client{};
    HostId host{};
    Host::State state_before{};
    /// Whether the processes have gone, and the store has been told to follow.
    bool is_empty = false;
  };

  const char* obstacle_to(HostId host) const;
  /// The obstacle is empty if the evacuation has succeeded.
  void end(const std::string& obstacle);

  const JobView& job_;
  Outbox& out_;
  Resources& resources_;
  Membership& members_;
  Store& store_;
  Replication& replication_;
  Dictionaries& dictionaries_;
  Checkpoints& checkpoints_;
  std::optional<Evacuation> current_;
};

}  // namespace ductile::control
