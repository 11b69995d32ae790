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

Aggregation aggregation_in(const Info* info, Aggregation before) {
  const std::optional<std::string> text = hint(info, "collective_buffering");
  if (text == "true" || text == "false") {
    return text == "true" ? Aggregation::always : Aggregation::never;
  }
  return text == "automatic" ? Aggregation::automatic : before;
}

constexpr std::array write_sieving_names{"enable", "automatic", "disable"};

WriteSieving write_sieving_in(const Info* info, WriteSieving before) {
  const auto* name = std::ranges::find(write_sieving_names, hint(info, "romio_ds_write").value_or(""));
  return name == write_sieving_names.end() ? before
                                           : static_cast<WriteSieving>(name - write_sieving_names.begin());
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
  Count chosen = number(aggregation_in(info, aggregation));
  Count sieving = number(write_sieving_in(info, write_sieving));
  succeed_or_fail_together(comm, std::nullopt,
                           {{hints.aggregators}, {hints.stripe_size}, {chosen}, {sieving}});
  hints.aggregation = static_cast<Aggregation>(chosen);
  hints.write_sieving = static_cast<WriteSieving>(sieving);
  return hints;
}

Info::Entries Hints::entries() const {
  constexpr std::array aggregation_names{"automatic", "true", "false"};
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
