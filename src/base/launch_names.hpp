#pragma once

// Names that the launcher and the job's processes agree on. Code without any library includes this.

namespace ductile {

/// The name of the agent's socket, for os::connect_locally with packets.
inline constexpr const char* agent_variable = "DUCTILE_AGENT";
/// The pids by which the processes of a restored rank know each other (image/hooks/process_ids.hpp).
inline constexpr const char* pids_variable = "DUCTILE_PIDS";

/// What a process of a job is given if it has no MPI library, so that it can be saved. It lies beside those.
inline constexpr const char* companion_library = "libductile_companion.so";

}  // namespace ductile
