#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/ids.hpp"
#include "os/poller.hpp"
#include "transport/locality.hpp"
#include "transport/remote/remote_access.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/budget.hpp"

namespace ductile::transport {

/// How a process's endpoints reach the job during one attachment. It is dropped whole on detaching.
class Network {
 public:
  /// With `stream_name`, frames to other processes travel over sockets whose names start with it.
  Network(os::Descriptor arena, ProcessId process, std::optional<std::string> stream_name);

  shm::Arena& arena() { return arena_; }
  shm::OwnMemory& own_memory() { return own_memory_; }
  const shm::Budget& budget() const { return budget_; }
  const std::optional<std::string>& stream_name() const { return stream_name_; }

  /// A neighbour is another job to which this one is connected. This job's processes write to its processes
  /// in its arena, which is null if there is none. Neighbours change only while all endpoints are locked.
  std::shared_ptr<shm::Arena> arena_of(JobNumber job) const;
  bool has_neighbour(JobNumber job) const { return neighbours_.contains(job); }
  /// A neighbour without an arena is reached through `remote`, which must be open.
  void add_neighbour(JobNumber job, os::Descriptor arena);
  void remove_neighbour(JobNumber job) { neighbours_.erase(job); }

  /// These too change only while all endpoints are locked. While `remote` is null, other hosts cannot be
  /// reached yet.
  const Locality& locality() const { return locality_; }
  void set_hosts(const HostMap& hosts) { locality_ = {hosts, process_}; }
  /// The host's memory is shared out among those of these processes that are on it.
  void set_budget(const ProcessSet& processes);
  RemoteAccess* remote() { return remote_ ? &*remote_ : nullptr; }
  void open_remote(Backends backends, OutOfBand& out_of_band);
  /// Call it once no ChannelSet uses the network any more. A sleeping thread may still keep the rest alive.
  void close_remote() { remote_.reset(); }

  /// Wakes the endpoint's sleepers once, when `descriptor` is readable. A thread cannot sleep on a futex and
  /// a descriptor at once, so the service thread watches wakeups() and calls forward_wakeups(). AsyncPolling
  /// wakes the service thread in the same way.
  void wake_when_readable(const os::Descriptor& descriptor, EndpointIndex endpoint);
  const os::Descriptor& wakeups() const { return wakeups_.descriptor(); }
  void forward_wakeups();

 private:
  shm::Arena arena_;
  shm::OwnMemory own_memory_;
  shm::Budget budget_;
  ProcessId process_;
  std::optional<std::string> stream_name_;
  os::Poller wakeups_;
  std::map<JobNumber, std::shared_ptr<shm::Arena>> neighbours_;
  Locality locality_;
  std::optional<RemoteAccess> remote_;
};

}  // namespace ductile::transport
