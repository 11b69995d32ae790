#pragma once

// The error handler that MPI_COMM_WORLD, MPI_COMM_SELF and the parent communicator begin with.

#include <strings.h>

#include <array>
#include <optional>
#include <string>

#include "base/variables.hpp"

namespace ductile {

enum class InitialErrhandler { are_fatal, abort, returns };

inline constexpr std::array initial_errhandler_names{"mpi_errors_are_fatal", "mpi_errors_abort",
                                                     "mpi_errors_return"};
inline constexpr const char* initial_errhandler_choices =
    "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return";

/// Takes any case, and Open MPI's short names too.
inline std::optional<InitialErrhandler> find_initial_errhandler(const std::string& name) {
  constexpr std::array short_names{"fatal", "abort", "return"};
  for (std::size_t index = 0; index < short_names.size(); ++index) {
    if (::strcasecmp(name.c_str(), initial_errhandler_names[index]) == 0 ||
        ::strcasecmp(name.c_str(), short_names[index]) == 0) {
      return static_cast<InitialErrhandler>(index);
    }
  }
  return std::nullopt;
}

/// The one that this process was started with.
inline InitialErrhandler own_initial_errhandler() {
  static const InitialErrhandler own = [] {
    const char* name = variables::initial_errhandler.value();
    return find_initial_errhandler(name != nullptr ? name : "").value_or(InitialErrhandler::are_fatal);
  }();
  return own;
}

}  // namespace ductile
