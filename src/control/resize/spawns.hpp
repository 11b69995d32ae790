#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "base/error.hpp"
#include "control/membership/process_lifecycle.hpp"

namespace ductile::control {

/// The calls of MPI_Comm_spawn that wait for their children to start MPI.
class Spawns {
 public:
  Spawns(Outbox& out, Membership& members, Sets& sets, Failures& failures, ProcessLifecycle& lifecycle)
      : out_(out), members_(members), sets_(sets), failures_(failures), lifecycle_(lifecycle) {}

  /// Throws an Error if the job cannot grow.
  void begin(const Asker& asker, const Spawn& request) {
    std::uint64_t size = 0;
    for (const Spawn::Part& part : request.parts) {
      size += part.size;
      if (const std::string obstacle = lifecycle_.obstacle_to_growth(size, 0, part.host); !obstacle.empty()) {
        fail(ErrorClass::spawn, "{}", obstacle);
      }
    }
    if (size == 0) {
      fail(ErrorClass::arg, "maxprocs is 0, and there is nothing to start");
    }
    std::vector<LaunchPart> parts;
    parts.reserve(request.parts.size());
    for (const Spawn::Part& part : request.parts) {
      parts.push_back({part.size, part.command, lifecycle_.hosts_named(part.host, members_[asker.process])});
    }
    const ProcessSet children = *members_.next_ids(static_cast<std::uint32_t>(size));
    const SetId world = sets_.add(children);
    open_[world] = {asker, request.parents, children.as_set()};
    lifecycle_.launch(world, Arrival::spawned, members_[asker.process], parts);
  }

  std::optional<Greeting> parents_of(SetId world) const {
    const auto open = open_.find(world);
    return open != open_.end() ? std::optional(open->second.parents) : std::nullopt;
  }

  /// The process has started MPI.
  void note_ready(ProcessId process) {
    const auto open = open_.find(members_[process].world);
    if (open == open_.end() || open->second.unready.erase(process) == 0 || !open->second.unready.empty()) {
      return;
    }
    Greeting children{open->second.parents.context};
    for (const ProcessId child : sets_[open->first]) {
      children.members.push_back({child});
      members_.change_standing(child, Standing::newcomer, Standing::essential);
    }
    out_.answer(open->second.asker, std::move(children));
    open_.erase(open);
  }

  /// Fails the whole call whose children are that world. Returns false if no such call waits.
  bool abandon(SetId world, const std::string& reason) {
    const auto open = open_.extract(world);
    if (!open) {
      return false;
    }
    out_.refuse(open.mapped().asker, ErrorClass::spawn, reason);
    for (const ProcessId child : sets_[world]) {
      if (members_.contains(child)) {
        lifecycle_.expel(child);
      }
    }
    // A child may have sent the start of a message already, whose rest will never come.
    failures_.announce(sets_[world]);
    return true;
  }

  /// Fails the calls in which the process is the parent or an unready child.
  void note_gone(ProcessId process) {
    const auto is_own = [&](const auto& open) {
      return open.second.asker.process == process || open.second.unready.contains(process);
    };
    for (auto open = std::ranges::find_if(open_, is_own); open != open_.end();
         open = std::ranges::find_if(open_, is_own)) {
      abandon(open->first, "a child has ended before it could be reached");
    }
  }

  const std::map<SetId, saved::OpenSpawn>& save() const { return open_; }
  void load(const std::map<SetId, saved::OpenSpawn>& saved) { open_ = saved; }

 private:
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  Failures& failures_;
  ProcessLifecycle& lifecycle_;
  /// By the children's world.
  std::map<SetId, saved::OpenSpawn> open_;
};

}  // namespace ductile::control
