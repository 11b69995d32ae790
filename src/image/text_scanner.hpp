#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace ductile::image {

/// Reads words and numbers from the text of a file in /proc, without allocating. Past the end it gives empty
/// words and 0.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text) : rest_(text) {}

  std::string_view word() {
    skip_blanks();
    return take(rest_.find_first_of(blanks));
  }

  /// Reads a number, and skips the one character that ends it. A negative number wraps around.
  std::uint64_t number(int base = 10) {
    skip_blanks();
    const bool is_negative = rest_.starts_with('-');
    take(is_negative ? 1 : 0);
    std::uint64_t value = 0;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base).ptr;
    take(end - rest_.data() + 1);
    return is_negative ? -value : value;
  }

  TextScanner& skip_words(int count) {
    for (; count > 0; --count) {
      word();
    }
    return *this;
  }

  /// Moves past the next `label`, and says whether there is one.
  bool find(std::string_view label) {
    take(rest_.find(label));
    return !take(label.size()).empty();
  }

  TextScanner& after(std::string_view label) {
    find(label);
    return *this;
  }

  std::string_view rest() {
    skip_blanks();
    return rest_;
  }

 private:
  static constexpr std::string_view blanks = " \t\n";

  void skip_blanks() { take(rest_.find_first_not_of(blanks)); }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

/// The fields of a `stat` file from the third on. The second is a name, which may hold anything.
inline TextScanner fields_of_stat(std::string_view stat) {
  return TextScanner(stat.substr(std::min(stat.rfind(')') + 1, stat.size())));
}

}  // namespace ductile::image
