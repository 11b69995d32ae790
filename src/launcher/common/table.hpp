#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace ductile::launcher {

using Row = std::vector<std::string>;

/// Lines with the cells in columns.
inline std::string as_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      text += fmt::format("{:{}}  ", row[column], widths[column]);
    }
    text += row.back() + '\n';
  }
  return text;
}

}  // namespace ductile::launcher
