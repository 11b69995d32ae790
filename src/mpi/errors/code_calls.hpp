#pragma once

// The calls on error classes, codes and strings. They work at any time, MPI initialised or not.

#include <string_view>

#include "base/error_class.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/errors/error_codes.hpp"
#include "mpi/errors/raise.hpp"

namespace ductile::mpi {

inline void error_class(ErrorClass code, ErrorClass& result) {
  result = the_error_codes->class_of(code);
}

inline void error_string(ErrorClass code, char* string, int& length) {
  the_error_codes->class_of(code);  // It fails on a value that is no code.
  std::string text = the_error_codes->text_of(code);
  const std::string message = latest_message(code);
  if (constant::name_of_error_class(number(code)) != nullptr && !message.empty()) {
    text += ": " + message;
    // A message ends with the cause, so one that is too long loses its middle.
    if (const std::size_t room = the_abi->max_error_string - 1; text.size() > room) {
      text.replace(room / 2, text.size() - room + 3, "...");
    }
  }
  length = copy_text(text, string, the_abi->max_error_string);
}

inline void add_error_class(ErrorClass& added) {
  added = the_error_codes->add_class();
}

inline void add_error_code(ErrorClass of_class, ErrorClass& added) {
  added = the_error_codes->add_code(of_class);
}

inline void add_error_string(ErrorClass code, std::string_view string) {
  if (string.size() > the_abi->max_error_string) {
    fail(ErrorClass::arg, "string has {} characters, and MPI_MAX_ERROR_STRING is {}", string.size(),
         the_abi->max_error_string);
  }
  the_error_codes->set_string(code, string);
}

inline void remove_error_class(ErrorClass added) {
  the_error_codes->remove_class(added);
}

inline void remove_error_code(ErrorClass added) {
  the_error_codes->remove_code(added);
}

inline void remove_error_string(ErrorClass code) {
  the_error_codes->remove_string(code);
}

}  // namespace ductile::mpi
