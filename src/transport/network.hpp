#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/ids.hpp"
#include "os/poller.hpp"
#include "transport/locality.hpp"
#include "transport/remote/backend.hpp"
#include "transport/shm/arena.hpp"

namespace ductile::transport {

/// A process's attached state: how its endpoints reach the job. It is dropped whole on detaching.
class Network {
 public:
  /// With `stream_name`, frames to other processes travel over sockets whose names start with it.
  Network(os::Descriptor arena, ProcessId process, std::optional<std::string> stream_name);

  shm::Arena& arena() { return arena_; }
  const std::optional<std::string>& stream_name() const { return stream_name_; }

  /// The arena of another job, in which this one's processes write to that one's. It is null if there is
  /// none. Whoever changes them has borrowed all endpoints.
  std::shared_ptr<shm::Arena> arena_of(JobNumber job) const;
  bool has_neighbour(JobNumber job) const { return neighbours_.contains(job); }
  /// Without an arena it is reached over the fabric, for which there must be a site.
  void add_neighbour(JobNumber job, os::Descriptor arena);
  void remove_neighbour(JobNumber job) { neighbours_.erase(job); }

  /// Whoever changes these has borrowed all endpoints too. Without a site, other hosts cannot be reached yet.
  const Locality& locality() const { return locality_; }
  void set_hosts(const HostMap& hosts) { locality_ = {hosts, process_}; }
  RemoteAccess* remote() { return remote_ ? &*remote_ : nullptr; }
  void open_remote(std::shared_ptr<const Backend> backend, OutOfBand& out_of_band);
  /// For when no port uses the network any more, though a sleeper may still hold it.
  void close_remote() { remote_.reset(); }

  /// Has the endpoint's bell rung once when `descriptor` is readable. A thread cannot sleep on a futex and a
  /// descriptor at once, so it takes another one to watch wakeups() and call forward_wakeups(). That
  /// thread is the site's tender too, and is summoned the same way.
  void wake_when_readable(const os::Descriptor& descriptor, EndpointIndex endpoint);
  const os::Descriptor& wakeups() const { return wakeups_.descriptor(); }
  void forward_wakeups();

 private:
  shm::Arena arena_;
  ProcessId process_;
  std::optional<std::string> stream_name_;
  os::Poller wakeups_;
  std::map<JobNumber, std::shared_ptr<shm::Arena>> neighbours_;
  Locality locality_;
  std::optional<RemoteAccess> remote_;
};

}  // namespace ductile::transport
