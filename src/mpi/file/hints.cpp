#include "mpi/file/hints.hpp"

#include <algorithm>
#include <charconv>

#include "mpi/file/common_outcome.hpp"
#include "mpi/file/tuning.hpp"

namespace ductile::mpi::io {
namespace {

/// The standard has a library ignore a hint that it does not understand.
std::optional<Count> number_in(const Info* info, std::string_view key, int base = 10) {
  const std::string text = hint(info, key).value_or("");
  Count value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value, base);
  const bool is_number = result.ec == std::errc() && result.ptr == text.data() + text.size();
  return is_number && value > 0 ? std::optional(value) : std::nullopt;
}

/// In the order of Aggregation and of WriteSieving.
constexpr std::array aggregation_names{"automatic", "true", "false"};
constexpr std::array write_sieving_names{"enable", "automatic", "disable"};

/// The index of the hint's value among `names`.
Count choice_in(const Info* info, std::string_view key, std::span<const char* const> names, Count before) {
  const auto name = std::ranges::find(names, hint(info, key).value_or(""));
  return name == names.end() ? before : name - names.begin();
}

}  // namespace

Hints Hints::defaults(Rank ranks) {
  const FileSettings& settings = the_file_settings;
  return {.aggregation = static_cast<Aggregation>(settings.aggregation.load()),
          .aggregators = std::min<Count>(ranks, settings.aggregators),
          .stripe_size = settings.stripe_size,
          .write_sieving = settings.sieves_writes != 0 ? WriteSieving::automatic : WriteSieving::disable};
}

Hints Hints::updated(Comm& comm, const Info* info) const {
  Hints hints;
  hints.aggregators = std::min<Count>(number_in(info, "cb_nodes").value_or(aggregators), comm.size());
  hints.stripe_size =
      std::clamp(number_in(info, "cb_buffer_size").value_or(stripe_size), smallest_stripe, largest_stripe);
  Count chosen = choice_in(info, "collective_buffering", aggregation_names, number(aggregation));
  Count sieving = choice_in(info, "romio_ds_write", write_sieving_names, number(write_sieving));
  succeed_or_fail_together(comm, std::nullopt,
                           {{hints.aggregators}, {hints.stripe_size}, {chosen}, {sieving}});
  hints.aggregation = static_cast<Aggregation>(chosen);
  hints.write_sieving = static_cast<WriteSieving>(sieving);
  return hints;
}

Info::Entries Hints::entries() const {
  return {{"collective_buffering", aggregation_names.at(number(aggregation))},
          {"cb_nodes", std::to_string(aggregators)},
          {"cb_buffer_size", std::to_string(stripe_size)},
          {"romio_ds_write", write_sieving_names.at(number(write_sieving))},
          {"mpi_memory_alloc_kinds", supported_memory_kinds}};
}

mode_t permissions_in(const Info* info) {
  constexpr int octal = 8;
  return static_cast<mode_t>(number_in(info, "file_perm", octal).value_or(0666) & 0777);
}

}  // namespace ductile::mpi::io
