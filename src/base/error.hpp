#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <utility>

#include "base/error_class.hpp"

namespace ductile {

/// An error for the user: its MPI class, and one sentence that names the cause.
class Error : public std::exception {
 public:
  Error(ErrorClass error_class, std::string message) : class_(error_class), message_(std::move(message)) {}

  ErrorClass error_class() const { return class_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorClass class_;
  std::string message_;
};

[[noreturn, gnu::cold]] void throw_error(ErrorClass error_class, fmt::string_view format,
                                         fmt::format_args arguments);

/// Throws an Error. It stays out of line, so a check costs its caller one branch.
template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class,
                                                 fmt::format_string<Arguments...> format,
                                                 Arguments... arguments) {
  throw_error(error_class, format, fmt::make_format_args(arguments...));
}

}  // namespace ductile
