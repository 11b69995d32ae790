#include "launcher/options/word_file.hpp"

#include <cerrno>
#include <cstring>

#include "launcher/common/command_error.hpp"
#include "launcher/common/files.hpp"

namespace ductile::launcher {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view blanks = " \t\f\v";
constexpr Bytes max_file_size = 16 * mebibyte;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

std::string take_quotable_word(std::string_view& line, const std::string& origin) {
  std::string word;
  while (!line.empty() && blanks.find(line.front()) == std::string_view::npos) {
    const char letter = line.front();
    line.remove_prefix(1);
    if (letter != '"' && letter != '\'') {
      word += letter;
      continue;
    }
    const auto closing = line.find(letter);
    if (closing == std::string_view::npos) {
      fail_usage("{}: the quote {} is not closed", origin, letter);
    }
    word += line.substr(0, closing);
    line.remove_prefix(closing + 1);
  }
  return word;
}

/// Adds the line's words to `target`, and returns whether a backslash continues it on the next line.
bool add_words(std::string_view line, WordLine& target) {
  line = line.substr(0, line.find_last_not_of(blanks) + 1);
  const bool continued = line.ends_with('\\');
  line.remove_suffix(continued ? 1 : 0);
  for (auto start = line.find_first_not_of(blanks); start != std::string_view::npos;
       start = line.find_first_not_of(blanks)) {
    line.remove_prefix(start);
    if (line.front() == '#') {
      return false;
    }
    target.words.push_back(take_quotable_word(line, target.origin));
  }
  return continued;
}

}  // namespace

std::vector<WordLine> split_into_words(std::string_view text, const std::string& file_name) {
  if (text.find('\0') != std::string_view::npos) {
    fail_usage("{} is not plain text; save it as UTF-8", file_name);
  }
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  std::vector<WordLine> lines;
  bool continued = false;
  for (int line_number = 1; !text.empty(); ++line_number) {
    if (!continued) {
      lines.push_back({fmt::format("{}, line {}", file_name, line_number)});
    }
    continued = add_words(take_line(text), lines.back());
    if (lines.back().words.empty()) {
      lines.pop_back();
      continued = false;
    }
  }
  return lines;
}

std::vector<WordLine> read_word_file(const std::string& path, std::string_view kind) {
  const auto text = read_file(path, max_file_size);
  if (!text) {
    fail_usage("cannot read the {} '{}': {}", kind, path, std::strerror(errno));
  }
  std::vector<WordLine> lines = split_into_words(*text, path);
  if (lines.empty()) {
    fail_usage("the {} '{}' has no entries", kind, path);
  }
  return lines;
}

}  // namespace ductile::launcher
