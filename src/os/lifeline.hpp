#pragma once

// A lifeline tells another process of this one's death as early as possible. A socket shows the death only
// once the kernel has freed the process's memory, which takes 70 ms for each GiB. A robust mutex that the
// process holds is released before that.

#include "base/pinned.hpp"
#include "os/shared_memory.hpp"

namespace ductile::os {

/// A locked robust mutex in shared memory. The thread that makes it must also be the one that destroys it.
class Lifeline : Pinned {
 public:
  /// `file` is an empty memory file.
  explicit Lifeline(const Descriptor& file);
  ~Lifeline();

 private:
  Mapping mapping_;
};

/// Blocks while the lifeline in that file is held. It returns true if the holder has died, and false if it
/// has let go.
bool wait_on_lifeline(Descriptor file);

}  // namespace ductile::os
