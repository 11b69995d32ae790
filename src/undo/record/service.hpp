#pragma once

#include "os/descriptor.hpp"

namespace ductile::undo {

/// The work of a host's recorder process: answers the hooks that connect to `listener`, as its agent orders
/// on the packet socket `agent`. When that socket closes, the recorder waits for the job's processes to end,
/// seals the log, and returns. So the log is sealed even if the launcher is killed.
void serve_hooks(os::Descriptor agent, os::Descriptor listener, os::Descriptor table);

}  // namespace ductile::undo
