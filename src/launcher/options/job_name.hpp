#pragma once

#include <algorithm>
#include <cctype>
#include <string>

#include "launcher/common/command_error.hpp"

namespace ductile::launcher {

inline bool is_control(char letter) {
  return std::iscntrl(static_cast<unsigned char>(letter)) != 0;
}

/// Fails unless a job can have this name.
inline void check_job_name(const std::string& name) {
  constexpr Bytes max_name = 80;
  if (name.empty() || name.size() > max_name || name.starts_with('-') ||
      name.find('/') != std::string::npos || std::ranges::any_of(name, is_control)) {
    fail_usage(
        "'{}' is not a job name: it needs 1 to {} bytes, no slash or control character, and no dash in front",
        name, max_name);
  }
}

/// The name of a job that runs this program and has no --job. If it is in use, the job adds a number.
inline std::string default_job_name(const std::string& program) {
  // A default name leaves room for a number at its end.
  constexpr Bytes max_made_name = 64;
  std::string name = program.substr(program.rfind('/') + 1, max_made_name);
  std::ranges::replace_if(name, is_control, '_');
  return name.starts_with('-') ? '_' + name : name;
}

inline std::string default_checkpoint_directory(const std::string& job_name) {
  return job_name + ".checkpoint";
}

}  // namespace ductile::launcher
