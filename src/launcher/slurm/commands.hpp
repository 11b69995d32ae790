#pragma once

// Running Slurm's commands and waiting for them, where no event loop has begun.

#include <cstdio>
#include <memory>
#include <string>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// A command that runs beside this process, with the variables of `environment_for_slurm` and no input.
class SlurmCommand {
 public:
  explicit SlurmCommand(const Words& words);

  /// Waits for its end, and returns its standard output. That is empty if there is no such program.
  std::string finish();
  /// After `finish`: whether the program exists, and has ended with an error.
  bool has_failed() const { return has_failed_; }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
  bool has_failed_ = false;
};

/// Replaces this process by the command, with those variables.
[[noreturn]] void become_slurm_command(const Words& words);

}  // namespace ductile::launcher
