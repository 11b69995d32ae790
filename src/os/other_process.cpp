#include "os/other_process.hpp"

#include <fmt/core.h>

#include "os/small_file.hpp"

namespace ductile::os {

bool has_running_thread(pid_t process) {
  // For the dot, see open_memory_file_of. A zombie counts as a thread, and may have others that still run.
  const auto status = read_small_file(fmt::format("/proc/./{}/status", process));
  const auto has_line = [&](const char* start) { return status->find(start) != std::string::npos; };
  return status && has_line("\nState:\t") && !(has_line("\nState:\tZ") && has_line("\nThreads:\t1\n"));
}

bool was_started_with_prefix(pid_t process, std::string_view start) {
  const std::string environment =
      '\0' + read_small_file(fmt::format("/proc/{}/environ", process)).value_or("");
  return environment.find('\0' + std::string(start)) != std::string::npos;
}

}  // namespace ductile::os
