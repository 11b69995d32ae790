#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/error_class.hpp"
#include "base/pinned.hpp"
#include "mpi/object/process_wide.hpp"

namespace ductile::mpi {

/// The error classes and codes that the program has added. They lie above the ABI's MPI_ERR_LASTCODE, where
/// no translation changes them. Any thread may use it.
class ErrorCodes : Pinned {
 public:
  explicit ErrorCodes(int last_predefined) : last_predefined_(last_predefined), last_used_(last_predefined) {}

  ErrorClass add_class();
  ErrorClass add_code(ErrorClass error_class);
  void set_string(ErrorClass code, std::string_view text);

  /// Fails while the class has codes.
  void remove_class(ErrorClass error_class);
  /// Fails while the code has a string.
  void remove_code(ErrorClass code);
  void remove_string(ErrorClass code);

  /// Also takes a predefined class, and fails on a value that is neither.
  ErrorClass class_of(ErrorClass code);
  /// A predefined class's text, or the string that the program has set. It is empty if there is neither.
  std::string text_of(ErrorClass code);

  /// The value of the attribute MPI_LASTUSEDCODE. The address never changes.
  int* last_used() { return &last_used_; }

 private:
  struct Entry {
    /// For a class, the class itself.
    ErrorClass error_class;
    int codes = 0;
    std::optional<std::string> text;
  };

  ErrorClass next_value() const;
  void insert(ErrorClass value, ErrorClass error_class);
  void erase(ErrorClass value);
  Entry& added(ErrorClass value, const char* argument);
  Entry& added_class(ErrorClass value);

  std::mutex mutex_;
  std::map<ErrorClass, Entry> entries_;
  int last_predefined_;
  int last_used_;
};

inline ProcessWide<ErrorCodes> the_error_codes;

}  // namespace ductile::mpi
