#pragma once

namespace ductile::runtime {

/// Has a rank's standard output pass on each line as it is printed, as it would on a terminal, so that a
/// crash loses none. It leaves alone a stream that is no pipe, or whose mode the program has chosen.
void buffer_output_by_line();

}  // namespace ductile::runtime
