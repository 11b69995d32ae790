#pragma once

#include <csignal>
#include <cstring>
#include <string>

namespace ductile::os {

/// As "signal 9 (SIGKILL)".
inline std::string signal_name(int signal) {
  const char* abbreviation = ::sigabbrev_np(signal);
  const std::string numbered = "signal " + std::to_string(signal);
  return abbreviation == nullptr ? numbered : numbered + " (SIG" + abbreviation + ")";
}

/// Whether a program brings this signal on itself.
inline bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS;
}

}  // namespace ductile::os
