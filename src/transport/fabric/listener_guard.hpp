#pragma once

#include <netinet/in.h>

#include "base/pinned.hpp"
#include "os/descriptor.hpp"

namespace ductile::transport::fabric {

/// Makes up for how the tcp provider treats strangers at its listener. It blocks on one who sends half a
/// request, and never closes the socket of one who sends none, which would fail the next checkpoint and
/// could use up the descriptors. With a provider that has no such socket, this does nothing.
class ListenerGuard : Pinned {
 public:
  explicit ListenerGuard(const sockaddr_in& listener);
  /// Closes every socket at that address, so the provider must have let go of them all.
  ~ListenerGuard();

  /// Hangs up on the oldest silent callers, if there are many more than `expected` true ones. Call it
  /// whenever the provider may have accepted a few.
  void drop_silent_clients(std::size_t expected);

 private:
  sockaddr_in address_;
  /// Keeps anyone else from being given the address meanwhile.
  os::Descriptor socket_;
  unsigned calls_ = 0;
  /// The lowest free descriptor at the last thinning.
  int watermark_ = 0;
};

}  // namespace ductile::transport::fabric
