#pragma once

#include "handle_values.hpp"

namespace MPI {

/// The layout of each class in the C++ bindings of Open MPI 4.
struct Object {
  const void* methods;
  void* handle;
};

}  // namespace MPI
