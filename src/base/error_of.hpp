#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/function_ref.hpp"

namespace ductile {

/// Runs `work`, and returns the Error that it throws, if any. The caller can then clean up outside a `catch`
/// block, which matters if the clean-up runs the program's callbacks.
inline std::optional<Error> error_of(FunctionRef<void()> work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace ductile
