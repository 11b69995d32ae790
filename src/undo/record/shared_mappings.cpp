#include "undo/record/shared_mappings.hpp"

#include <fmt/core.h>

#include <fstream>

#include "image/text_scanner.hpp"
#include "os/system_error.hpp"

namespace ductile::undo {
namespace {

/// Linux writes a newline in a name as its octal code.
std::string unescape(std::string path) {
  for (std::size_t at = 0; (at = path.find("\\012", at)) != std::string::npos;) {
    path.replace(at, 4, "\n");
  }
  return path;
}

/// Only "smaps" tells whether a mapping may be made writable, but it costs a walk through all page tables.
std::vector<SharedMapping> read_mappings(const std::string& table, std::uint64_t address, bool has_flags) {
  std::ifstream lines(table);
  // A process that has been killed changes nothing more.
  if (!lines && errno != ENOENT && errno != ESRCH) {
    os::fail_with_errno(fmt::format("read '{}'", table));
  }
  std::vector<SharedMapping> mappings;
  bool is_listed = false;
  for (std::string line; std::getline(lines, line);) {
    image::TextScanner words(line);
    if (has_flags && is_listed && line.starts_with("VmFlags:") && line.find(" mw") == std::string::npos) {
      mappings.pop_back();
    } else if (!image::TextScanner(line).word().ends_with(':')) {
      SharedMapping mapping{words.number(16)};
      mapping.size = words.number(16) - mapping.address;
      const bool is_shared = words.word().ends_with('s');
      mapping.offset = words.number(16);
      mapping.path = unescape(std::string(words.skip_words(2).rest()));
      is_listed = is_shared && mapping.path.starts_with('/') && !mapping.path.ends_with(" (deleted)") &&
                  (address == 0 || address - mapping.address < mapping.size);
      if (is_listed) {
        mappings.push_back(std::move(mapping));
      }
    }
  }
  return mappings;
}

}  // namespace

std::vector<SharedMapping> list_writable_mappings(pid_t process, std::uint64_t address) {
  const bool has_any = !read_mappings(fmt::format("/proc/{}/maps", process), address, false).empty();
  return has_any ? read_mappings(fmt::format("/proc/{}/smaps", process), address, true)
                 : std::vector<SharedMapping>();
}

}  // namespace ductile::undo
