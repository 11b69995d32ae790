#pragma once

// A job that takes turns with other libraries' jobs. Between its turns every rank blocks in a read, outside
// MPI, where it uses no processor time. The driver's side is bench/turns.py.

#include <optional>
#include <string>

namespace ductile::bench {

/// From now on each rank gets its orders from the FIFO `folder/RANK`, and rank 0 prints to `folder/results`.
void join_turns(const std::string& folder);

bool takes_turns();

/// Blocks until the driver's next line: a request, or within a request `sample` or `end`. Returns nothing
/// once the driver has closed the FIFO.
std::optional<std::string> await_order();

}  // namespace ductile::bench
