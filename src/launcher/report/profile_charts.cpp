#include "launcher/report/profile_charts.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "launcher/common/format.hpp"
#include "launcher/report/markup.hpp"

namespace ductile::launcher {
namespace {

/// The calls that get a colour of their own.
constexpr std::size_t coloured_calls = 4;
// These lengths are in the units of the SVGs' viewBoxes.
constexpr double chart_left = 72;
constexpr double chart_top = 12;

/// Divides the ranks among so many columns or rows at most.
struct RankBins {
  RankBins(std::uint32_t rank_count, std::uint32_t most)
      : ranks(rank_count), width((ranks + most - 1) / most) {}

  std::uint32_t count() const { return (ranks + width - 1) / width; }

  std::string name(std::uint32_t bin) const {
    const std::uint32_t last = std::min(ranks, (bin + 1) * width) - 1;
    return last > bin * width ? fmt::format("ranks {}-{}", bin * width, last) : fmt::format("rank {}", last);
  }

  /// Calls back with some round ranks, and with how far along the axis each lies, from 0 to 1.
  void for_each_tick(auto take) const {
    const auto step = static_cast<std::uint32_t>(round_step(std::max(1.0, ranks / 12.0)));
    for (std::uint32_t rank = 0; rank < ranks; rank += step) {
      take(rank, (rank + 0.5) / (count() * width));
    }
  }

  std::uint32_t ranks;
  std::uint32_t width;
};

std::uint32_t count_ranks(const JobProfile& profile) {
  std::uint32_t count = profile.rbegin()->first + 1;
  for (const auto& [rank, own] : profile) {
    for (const control::SentBytes& sent : own.sent) {
      count = std::max(count, sent.first_rank + sent.rank_count);
    }
  }
  return count;
}

/// In seconds, from the bottom of a column up: outside MPI, each coloured call, and the other calls.
std::vector<double> divide_time(const control::RankProfile& rank,
                                std::span<const control::CallProfile> coloured) {
  std::int64_t rest = rank.nanoseconds_in_mpi;
  std::vector<double> parts{in_seconds(rank.nanoseconds - rest)};
  for (const control::CallProfile& call : coloured) {
    const auto own = std::ranges::find(rank.calls, call.name, &control::CallProfile::name);
    const std::int64_t time = own != rank.calls.end() ? std::min(own->nanoseconds, rest) : 0;
    parts.push_back(in_seconds(time));
    rest -= time;
  }
  parts.push_back(in_seconds(rest));
  return parts;
}

/// A column for several ranks shows the busiest, since a mean would hide the one that the others wait for.
std::string draw_time_by_rank(const JobProfile& profile) {
  constexpr double width = 900;
  constexpr double height = 240;
  const std::vector<control::CallProfile> calls = sum_calls(profile);
  const auto coloured = std::span(calls).first(std::min(calls.size(), coloured_calls));
  std::vector<std::string> names{"outside MPI"};
  std::ranges::transform(coloured, std::back_inserter(names),
                         [](const auto& call) { return escape_markup(call.name); });
  names.emplace_back("other calls");
  const auto class_of = [&](std::size_t part) {
    return part + 1 == names.size() ? "rest" : fmt::format("part{}", part);
  };

  const RankBins bins(count_ranks(profile), 250);
  std::map<std::uint32_t, std::pair<std::vector<double>, std::uint32_t>> columns;
  double longest = 1e-3;
  for (const auto& [rank, own] : profile) {
    columns[rank / bins.width] = std::max(columns[rank / bins.width], {divide_time(own, coloured), rank});
    longest = std::max(longest, in_seconds(own.nanoseconds));
  }
  std::string svg;
  const double step = round_step(longest / 5);
  for (int tick = 0; tick * step <= longest; ++tick) {
    const double y = chart_top + height * (1 - tick * step / longest);
    svg += fmt::format(
        "<path class='axis' d='M{} {:.1f}h-5'/><text class='rank' x='{}' y='{:.1f}'>{:g} s</text>\n",
        chart_left - 2, y, chart_left - 10, y + 4, tick * step);
  }
  bins.for_each_tick([&](std::uint32_t rank, double along) {
    svg += fmt::format("<text x='{:.1f}' y='{}'>rank {}</text>\n", chart_left + along * width,
                       chart_top + height + 18, rank);
  });
  const double pitch = width / bins.count();
  const double gap = pitch > 8 ? pitch / 8 : 0;
  for (const auto& [bin, column] : columns) {
    const auto& [parts, rank] = column;
    double y = chart_top + height;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const double length = parts[part] / longest * height;
      y -= length;
      svg += fmt::format(
          "<rect class='cell {}' x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}'>"
          "<title>rank {}, {}: {}</title></rect>\n",
          class_of(part), chart_left + bin * pitch + gap / 2, y, pitch - gap, length, rank, names[part],
          as_duration(parts[part]));
    }
  }
  std::string legend;
  for (std::size_t part = 0; part < names.size(); ++part) {
    legend += fmt::format("<li class='{}'>{}</li>\n", class_of(part), names[part]);
  }
  const std::string imbalance = describe_imbalance(profile);
  return fmt::format(
      "<h2>Time by rank</h2>\n<p>{}{}{}.{}</p>\n<ul>\n{}</ul>\n"
      "<svg viewBox='0 0 1000 {}' role='img' aria-label='Time by rank'>\n{}</svg>\n",
      describe_time(profile), imbalance.empty() ? "" : "; ", imbalance,
      bins.width > 1 ? fmt::format(" Each column shows the busiest of {} ranks.", bins.width) : "", legend,
      chart_top + height + 28, svg);
}

/// The bytes by the bins of sender and receiver.
std::map<std::pair<std::uint32_t, std::uint32_t>, double> sum_traffic(const JobProfile& profile,
                                                                      const RankBins& bins) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, double> cells;
  for (const auto& [rank, own] : profile) {
    for (const auto& [first, count, bytes] : own.sent) {
      for (std::uint32_t next = first; next < first + count && bytes > 0;) {
        const std::uint32_t end = std::min(first + count, (next / bins.width + 1) * bins.width);
        cells[{rank / bins.width, next / bins.width}] += static_cast<double>(bytes) * (end - next) / count;
        next = end;
      }
    }
  }
  return cells;
}

std::string draw_traffic(const JobProfile& profile) {
  constexpr double side = 480;
  constexpr double top = 44;
  const RankBins bins(count_ranks(profile), 100);
  const auto cells = sum_traffic(profile, bins);
  const std::string sizes = describe_sizes(profile);
  const std::string head =
      fmt::format("<h2>Who sends how much to whom</h2>\n<p>Messages: {}.", sizes.empty() ? "none" : sizes);
  if (cells.empty()) {
    return head + " No data went to a rank in particular.</p>\n";
  }
  const auto [smallest, largest] =
      std::ranges::minmax_element(cells, {}, [](const auto& cell) { return cell.second; });
  const double most = largest->second;
  const double least = std::min(smallest->second, most / 10);
  const auto shade_of = [&](double bytes) {
    return 0.12 + 0.88 * std::log(bytes / least) / std::log(most / least);
  };
  std::string svg = fmt::format(
      "<rect class='frame' x='{0}' y='{1}' width='{2}' height='{2}'/>\n"
      "<text x='{3}' y='14'>to rank</text>\n"
      "<text transform='translate(16 {4}) rotate(-90)'>from rank</text>\n",
      chart_left, top, side, chart_left + side / 2, top + side / 2);
  bins.for_each_tick([&](std::uint32_t rank, double along) {
    svg +=
        fmt::format("<text x='{0:.1f}' y='{1}'>{4}</text><text class='rank' x='{2}' y='{3:.1f}'>{4}</text>\n",
                    chart_left + along * side, top - 8, chart_left - 8, top + along * side + 4, rank);
  });
  const double pitch = side / bins.count();
  for (const auto& [place, bytes] : cells) {
    svg += fmt::format(
        "<rect class='cell part1' x='{0:.2f}' y='{1:.2f}' width='{2:.2f}' height='{2:.2f}' opacity='{3:.2f}'>"
        "<title>{4} to {5}: {6}</title></rect>\n",
        chart_left + place.second * pitch, top + place.first * pitch, pitch, shade_of(bytes),
        bins.name(place.first), bins.name(place.second), as_volume(bytes));
  }
  constexpr int keys = 4;
  for (int key = 0; key < keys; ++key) {
    const double bytes = most * std::pow(least / most, key / (keys - 1.0));
    svg += fmt::format(
        "<rect class='cell part1' x='{}' y='{}' width='18' height='18' opacity='{:.2f}'/>"
        "<text class='key' x='{}' y='{}'>{}</text>\n",
        chart_left + side + 30, top + 24 * key, shade_of(bytes), chart_left + side + 56, top + 24 * key + 14,
        as_volume(bytes));
  }
  return fmt::format(
      "{} The picture has sends, puts and all-to-alls.{}</p>\n"
      "<svg viewBox='0 0 1000 {}' role='img' aria-label='Bytes by sender and receiver'>\n{}</svg>\n",
      head, bins.width > 1 ? fmt::format(" Each row and column sums {} ranks.", bins.width) : "",
      top + side + 8, svg);
}

}  // namespace

std::string draw_profile(const JobProfile& profile) {
  return profile.empty() ? "" : draw_time_by_rank(profile) + draw_traffic(profile);
}

}  // namespace ductile::launcher
