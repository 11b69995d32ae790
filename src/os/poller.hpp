#pragma once

#include <cstdint>

#include "base/function_ref.hpp"
#include "os/descriptor.hpp"

namespace ductile::os {

/// Finds the ready ones among many descriptors. Its own descriptor is readable while any of them is ready.
class Poller {
 public:
  enum class Interest { readable, readable_or_writable, readable_once, writable_once };

  Poller();

  const Descriptor& descriptor() const { return epoll_; }

  /// Starts or renews the watch on a descriptor.
  void watch(const Descriptor& watched, Interest interest, std::uint64_t token);
  void forget(const Descriptor& watched);

  /// Calls `ready` with the tokens of some ready descriptors, and says whether there were any. It never
  /// blocks.
  bool poll(FunctionRef<void(std::uint64_t)> ready);

 private:
  Descriptor epoll_;
};

}  // namespace ductile::os
