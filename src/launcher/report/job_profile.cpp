#include "launcher/report/job_profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "launcher/common/format.hpp"
#include "launcher/common/table.hpp"

namespace ductile::launcher {
namespace {

double sum_of_lifetimes(const JobProfile& profile) {
  double seconds = 1e-9;
  for (const auto& [rank, own] : profile) {
    seconds += in_seconds(own.nanoseconds);
  }
  return seconds;
}

}  // namespace

std::string as_volume(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) {
    bytes /= 1024;
  }
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units[unit]);
}

std::vector<control::CallProfile> sum_calls(const JobProfile& profile) {
  std::map<std::string, control::CallProfile> sums;
  for (const auto& [rank, own] : profile) {
    for (const control::CallProfile& call : own.calls) {
      control::CallProfile& sum = sums[call.name];
      sum = {call.name, sum.calls + call.calls, sum.nanoseconds + call.nanoseconds, sum.bytes + call.bytes};
    }
  }
  std::vector<control::CallProfile> calls;
  std::ranges::transform(sums, std::back_inserter(calls), [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(calls, std::greater(), &control::CallProfile::nanoseconds);
  return calls;
}

std::string describe_time(const JobProfile& profile) {
  double in_mpi = 0;
  double longest = 0;
  for (const auto& [rank, own] : profile) {
    in_mpi += in_seconds(own.nanoseconds_in_mpi);
    longest = std::max(longest, in_seconds(own.nanoseconds));
  }
  return fmt::format("{} {} ran for {}, and spent {:.0f}% of that in MPI", profile.size(),
                     profile.size() == 1 ? "rank" : "ranks", as_duration(longest),
                     100 * in_mpi / sum_of_lifetimes(profile));
}

std::string describe_imbalance(const JobProfile& all) {
  // A rank that has come late or left early cannot be compared.
  const auto lifetime_of = [](const JobProfile::value_type& entry) { return entry.second.nanoseconds; };
  const std::int64_t longest = lifetime_of(*std::ranges::max_element(all, {}, lifetime_of));
  JobProfile profile;
  std::ranges::copy_if(all, std::inserter(profile, profile.end()),
                       [&](const auto& entry) { return 2 * lifetime_of(entry) >= longest; });
  const auto work_of = [](const JobProfile::value_type& entry) {
    return in_seconds(entry.second.nanoseconds - entry.second.nanoseconds_in_mpi);
  };
  const auto [least, most] = std::ranges::minmax_element(profile, {}, work_of);
  if (profile.size() < 2 || work_of(*most) <= 0) {
    return "";
  }
  const double mean = std::transform_reduce(profile.begin(), profile.end(), 0.0, std::plus(), work_of) /
                      static_cast<double>(profile.size());
  return fmt::format("outside MPI, rank {} took {}, {:.0f}% more than the mean of {}; rank {} took {}",
                     most->first, as_duration(work_of(*most)), 100 * (work_of(*most) / mean - 1),
                     as_duration(mean), least->first, as_duration(work_of(*least)));
}

std::string describe_sizes(const JobProfile& profile) {
  // Each class has sizes of up to so many bits.
  constexpr std::array<std::pair<std::size_t, const char*>, 5> classes{{{6, "under 64 B"},
                                                                        {10, "under 1 KiB"},
                                                                        {16, "under 64 KiB"},
                                                                        {20, "under 1 MiB"},
                                                                        {SIZE_MAX, "1 MiB or more"}}};
  std::array<std::uint64_t, classes.size()> counts{};
  for (const auto& [rank, own] : profile) {
    for (std::size_t bits = 0; bits < own.sizes.size(); ++bits) {
      counts[std::ranges::count_if(classes, [&](const auto& one) { return one.first < bits; })] +=
          own.sizes[bits];
    }
  }
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < classes.size(); ++index) {
    if (counts[index] > 0) {
      parts.push_back(fmt::format("{} {}{}", counts[index], index + 1 < classes.size() ? "" : "of ",
                                  classes[index].second));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string summarize(const JobProfile& profile) {
  constexpr std::size_t most_calls = 6;
  const std::vector<control::CallProfile> calls = sum_calls(profile);
  std::vector<Row> rows{{"  CALL", "SHARE", "PER RANK", "CALLS", "DATA"}};
  for (const control::CallProfile& call : std::span(calls).first(std::min(calls.size(), most_calls))) {
    const double seconds = in_seconds(call.nanoseconds);
    rows.push_back({"  " + call.name, fmt::format("{:.1f}%", 100 * seconds / sum_of_lifetimes(profile)),
                    as_duration(seconds / static_cast<double>(profile.size())), std::to_string(call.calls),
                    call.bytes > 0 ? as_volume(static_cast<double>(call.bytes)) : "-"});
  }
  const auto labelled = [](const char* label, const std::string& text) {
    return text.empty() ? "" : fmt::format("{}: {}\n", label, text);
  };
  return labelled("profile", describe_time(profile)) + as_table(rows) +
         labelled("imbalance", describe_imbalance(profile)) + labelled("messages", describe_sizes(profile));
}

}  // namespace ductile::launcher
