#pragma once

#include <array>
#include <csignal>
#include <string>

namespace ductile::os {

/// As "KILL", or null for a signal that has no name.
inline const char* abbreviation_of(int signal) {
  constexpr std::array names{"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                             "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                             "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                             "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  static_assert(names.size() == SIGSYS);
  return signal >= 1 && signal <= SIGSYS ? names[signal - 1] : nullptr;
}

/// As "signal 9 (SIGKILL)".
inline std::string signal_name(int signal) {
  const char* abbreviation = abbreviation_of(signal);
  const std::string numbered = "signal " + std::to_string(signal);
  return abbreviation == nullptr ? numbered : numbered + " (SIG" + abbreviation + ")";
}

/// Whether a program brings this signal on itself.
inline bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS;
}

}  // namespace ductile::os
