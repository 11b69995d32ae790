#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/clock.hpp"

namespace ductile::launcher {

/// What a command line says about checkpoints.
struct CheckpointSettings {
  /// Empty for default_checkpoint_directory.
  std::string directory;
  std::optional<os::Nanoseconds> interval;
  /// On this signal the job is saved and stopped.
  std::optional<int> signal;
  std::uint32_t kept = 2;
  /// How long the ranks may take to quiesce and park their threads.
  os::Nanoseconds patience = 10 * os::second;
  bool resumes = false;
  /// Whether a return goes on although not all changes to files can be taken back.
  bool accepts_file_changes = false;
  /// The number of the checkpoint to restart from (--from). Absent for the newest usable one.
  std::optional<std::uint32_t> chosen;
};

std::string default_checkpoint_directory(const std::string& job_name);

/// Parses "USR1", "SIGUSR1" or "10". `what` names the flag in the error message.
int parse_checkpoint_signal(const std::string& what, const std::string& text);

}  // namespace ductile::launcher
