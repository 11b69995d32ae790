#pragma once

#include <cstdlib>

#include "base/pinned.hpp"
#include "launcher/process/own_process.hpp"

namespace ductile::launcher {

/// While it lasts, this process has these variables and no others.
class OnlyVariables : Pinned {
 public:
  explicit OnlyVariables(const Environment& variables = {}) { install(variables); }
  ~OnlyVariables() { install(before_); }

 private:
  static void install(const Environment& variables) {
    ::clearenv();
    for (const auto& [name, value] : variables) {
      ::setenv(name.c_str(), value.c_str(), 1);
    }
  }

  Environment before_ = own_environment();
};

}  // namespace ductile::launcher
