#include "mpi/errors/error_codes.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/ids.hpp"
#include "mpi/constants.hpp"
#include "mpi/errors/class_text.hpp"

namespace ductile::mpi {
namespace {

bool is_predefined(ErrorClass code) {
  return constant::name_of_error_class(number(code)) != nullptr;
}

}  // namespace

ErrorClass ErrorCodes::add_class() {
  const std::lock_guard lock(mutex_);
  const ErrorClass error_class = next_value();
  insert(error_class, error_class);
  return error_class;
}

ErrorClass ErrorCodes::add_code(ErrorClass error_class) {
  if (error_class == ErrorClass::success) {
    fail(ErrorClass::arg, "errorclass is MPI_SUCCESS, which can have no codes");
  }
  const std::lock_guard lock(mutex_);
  const ErrorClass code = next_value();
  if (!is_predefined(error_class)) {
    ++added_class(error_class).codes;
  }
  insert(code, error_class);
  return code;
}

void ErrorCodes::set_string(ErrorClass code, std::string_view text) {
  const std::lock_guard lock(mutex_);
  added(code, "errorcode").text = text;
}

void ErrorCodes::remove_class(ErrorClass error_class) {
  const std::lock_guard lock(mutex_);
  const Entry& entry = added_class(error_class);
  if (entry.codes > 0) {
    fail(ErrorClass::arg, "errorclass is {}, and {} of its codes must be removed first", number(error_class),
         entry.codes);
  }
  if (entry.text) {
    fail(ErrorClass::arg, "errorclass is {}, whose string must be removed first", number(error_class));
  }
  erase(error_class);
}

void ErrorCodes::remove_code(ErrorClass code) {
  const std::lock_guard lock(mutex_);
  const Entry& entry = added(code, "errorcode");
  if (entry.error_class == code) {
    fail(ErrorClass::arg, "errorcode is {}, which is a class; use MPI_Remove_error_class", number(code));
  }
  if (entry.text) {
    fail(ErrorClass::arg, "errorcode is {}, whose string must be removed first", number(code));
  }
  if (!is_predefined(entry.error_class)) {
    --added_class(entry.error_class).codes;
  }
  erase(code);
}

void ErrorCodes::remove_string(ErrorClass code) {
  const std::lock_guard lock(mutex_);
  Entry& entry = added(code, "errorcode");
  if (!entry.text) {
    fail(ErrorClass::arg, "errorcode is {}, which has no string", number(code));
  }
  entry.text.reset();
}

ErrorClass ErrorCodes::class_of(ErrorClass code) {
  const std::lock_guard lock(mutex_);
  return is_predefined(code) || number(code) == last_predefined_ ? code
                                                                 : added(code, "errorcode").error_class;
}

std::string ErrorCodes::text_of(ErrorClass code) {
  if (is_predefined(code)) {
    return text_of_class(code);
  }
  if (number(code) == last_predefined_) {
    return "The last predefined error code";
  }
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(code);
  return found != entries_.end() ? found->second.text.value_or("") : "";
}

ErrorClass ErrorCodes::next_value() const {
  // Open MPI's MPI_ERR_LASTCODE lies among the core's own classes, which end below this.
  constexpr int last_in_standard_abi = 16383;
  return ErrorClass{checked_add(std::max(last_used_, last_in_standard_abi), 1)};
}

void ErrorCodes::insert(ErrorClass value, ErrorClass error_class) {
  entries_.emplace(value, Entry{error_class});
  last_used_ = number(value);
}

void ErrorCodes::erase(ErrorClass value) {
  entries_.erase(value);
  last_used_ = entries_.empty() ? last_predefined_ : number(entries_.rbegin()->first);
}

ErrorCodes::Entry& ErrorCodes::added(ErrorClass value, const char* argument) {
  if (is_predefined(value)) {
    fail(ErrorClass::arg, "{} is {}, which is predefined", argument,
         constant::name_of_error_class(number(value)));
  }
  const auto found = entries_.find(value);
  if (found == entries_.end()) {
    fail(ErrorClass::arg, "{} is {}, which is no error class or code, or one that has been removed", argument,
         number(value));
  }
  return found->second;
}

ErrorCodes::Entry& ErrorCodes::added_class(ErrorClass value) {
  Entry& entry = added(value, "errorclass");
  if (entry.error_class != value) {
    fail(ErrorClass::arg, "errorclass is {}, which is a code, not a class", number(value));
  }
  return entry;
}

}  // namespace ductile::mpi
