#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "control/protocol/job_messages.hpp"

namespace ductile::launcher {

/// An error that has an exit status of its own. Any other exception means status 1.
class CommandError : public std::runtime_error {
 public:
  CommandError(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

inline int exit_status_for(const std::exception& error) {
  const auto* with_status = dynamic_cast<const CommandError*>(&error);
  return with_status != nullptr ? with_status->status() : control::exit_status::error;
}

template <class... Arguments>
[[noreturn]] void fail_usage(fmt::format_string<Arguments...> format, Arguments... arguments) {
  throw CommandError(control::exit_status::usage, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// For what mpiexec says before the job has begun.
inline void tell_user(const std::string& text) {
  fmt::print(stderr, "mpiexec: {}\n", text);
}

}  // namespace ductile::launcher
