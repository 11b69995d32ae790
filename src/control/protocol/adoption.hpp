#pragma once

// How a program that was started without mpiexec gets one. It runs
//
//   mpiexec --adopt JOB_NUMBER AGENT_SOCKET PROGRAM [ARGUMENT]...
//
// with these descriptors, and then says Hello like any rank.

#include <fmt/core.h>
#include <unistd.h>

#include <string>

#include "os/random.hpp"

namespace ductile::control {

namespace adoption {
inline constexpr int agent_listener = 3;
inline constexpr int arena = 4;
/// The socket by which the job holds its JobNumber. It is closed if no number was free.
inline constexpr int number_claim = 5;
}  // namespace adoption

/// A name for the socket of a job's agent. No other user can foresee it, and so take it first. The agent thus
/// never has to fall back on another name, which restored ranks of older releases would not try.
inline std::string new_agent_socket() {
  return fmt::format("ductile/{}/agent/{:07}.{:016x}", ::geteuid(), ::getpid(), os::random_number());
}

}  // namespace ductile::control
