#include "mpi/comm/hints.hpp"

#include <algorithm>
#include <array>

#include "mpi/binding/text.hpp"

namespace ductile::mpi {
namespace {

constexpr std::array assertions{
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

constexpr const char* memory_assertion = "mpi_assert_memory_alloc_kinds";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// The list has items such as "system" and "mpi:alloc_mem", with commas between them.
bool are_supported(std::string_view memory_kinds) {
  return std::ranges::all_of(items_of(memory_kinds, ','), [](std::string_view item) {
    const std::string_view kind = trimmed(item.substr(0, item.find(':')));
    return kind == "mpi" || kind == "system";
  });
}

}  // namespace

void CommHints::update(const Info* info) {
  const std::lock_guard lock(mutex_);
  for (std::size_t index = 0; index < assertions.size(); ++index) {
    const std::string value = hint(info, assertions[index]).value_or("");
    if (trimmed(value) == "true") {
      asserted_ |= 1U << index;
    } else if (trimmed(value) == "false") {
      asserted_ &= ~(1U << index);
    }
  }
  if (auto kinds = hint(info, memory_assertion); kinds && are_supported(*kinds)) {
    asserted_memory_kinds_ = std::move(kinds);
  }
}

Info::Entries CommHints::entries() const {
  const std::lock_guard lock(mutex_);
  Info::Entries entries;
  for (std::size_t index = 0; index < assertions.size(); ++index) {
    entries.emplace_back(assertions[index], (asserted_ >> index & 1U) != 0 ? "true" : "false");
  }
  entries.emplace_back("mpi_memory_alloc_kinds", supported_memory_kinds);
  if (asserted_memory_kinds_) {
    entries.emplace_back(memory_assertion, *asserted_memory_kinds_);
  }
  return entries;
}

}  // namespace ductile::mpi
