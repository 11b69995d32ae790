#pragma once

#include "launcher/direct/host_leader.hpp"
#include "launcher/direct/pmi.hpp"
#include "launcher/direct/task_root.hpp"

namespace ductile::launcher {

/// A stand-in's place in the tree of cluster/task_messages.hpp: always a member, and perhaps also its host's
/// leader and the root.
class TaskTree : Pinned {
 public:
  /// Finds the other tasks through PMI, and so waits for all of them.
  TaskTree(const SpawnContext& spawn_context, Pmi& pmi, const std::string& interface);

  /// The number of the DirectLaunch.
  std::uint64_t number() const { return number_; }

  void announce(const Task& task) {
    leader_link_->send({std::byte{}}, PacketChannel::share(encode_in_file(task)));
  }
  void pass_on(int signal) {
    if (leader_link_) {
      leader_link_->send(wire::encode(TaskSignalled{signal}));
    }
  }

  /// Whether the job has ended, or its end can no longer be heard of.
  bool is_over() const { return !leader_link_; }
  const std::optional<int>& status() const { return status_; }
  /// Waits a little for the stand-ins below this one to end. A launcher may kill those that are left when a
  /// task ends with an error, and then report that and not the job's status.
  void await_others();

 private:
  void lead_host(os::Descriptor listener, const Bootstrap& root);
  void serve_root();
  void serve_leader();

  SpawnContext spawn_context_;
  std::uint64_t number_ = 0;
  std::optional<TaskRoot> root_;
  std::unique_ptr<SecureChannel> root_link_;
  std::optional<HostLeader> leader_;
  std::optional<PacketChannel> leader_link_;
  os::Descriptor held_open_;
  std::optional<int> status_;
};

}  // namespace ductile::launcher
