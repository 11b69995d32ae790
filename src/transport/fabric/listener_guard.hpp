#pragma once

#include <netinet/in.h>

#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::transport::fabric {

/// Makes up for how the tcp provider treats clients from outside the job at its listener. It blocks on one
/// that sends half a request. It never closes the socket of one that sends nothing, which would fail the next
/// checkpoint and could use up the descriptors. With a provider that has no TCP listener, this does nothing.
class ListenerGuard : Pinned {
 public:
  explicit ListenerGuard(const sockaddr_in& listener);
  /// Closes every socket at that address, so the provider must have let go of them all.
  ~ListenerGuard();

  /// Whether the provider takes a descriptor for each peer.
  bool uses_sockets() const { return static_cast<bool>(socket_); }
  /// Hangs up on the oldest clients that have sent nothing, if there are many more than the `expected` peers.
  /// Call it whenever the provider may have accepted a few. It fails if callers have long waited for a
  /// descriptor, which the provider never reports.
  void drop_silent_clients(std::size_t expected);

 private:
  sockaddr_in address_;
  /// A duplicate of the listening socket, so that nobody else gets its address before the destructor has run.
  os::Descriptor socket_;
  unsigned calls_ = 0;
  /// The lowest free descriptor when the clients were last listed.
  int watermark_ = 0;
  os::Nanoseconds exhausted_since_ = os::never;
};

}  // namespace ductile::transport::fabric
