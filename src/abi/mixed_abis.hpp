#pragma once

// A process may hold the libraries of several ABIs, each with a core of its own. Only one of them can work.

namespace ductile::abi {

/// Ends the process with a message if its symbols lead to the library of another ABI. Calls that are meant
/// for this one would then go there, with this one's constants.
void refuse_if_shadowed();

/// Ends the process with a message if it holds the library of another ABI at all.
void refuse_if_mixed();

}  // namespace ductile::abi
