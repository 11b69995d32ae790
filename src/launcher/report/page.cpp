#include "launcher/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "launcher/common/format.hpp"
#include "launcher/report/markup.hpp"
#include "launcher/report/profile_charts.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {
namespace {

// These lengths are in the units of the SVG's viewBox.
constexpr double picture_width = 1000;
constexpr double left_margin = 72;
constexpr double plot_width = picture_width - left_margin - 28;
constexpr double top_margin = 26;
constexpr double bottom_margin = 28;
constexpr double tallest_lane = 26;
constexpr double tallest_plot = 420;
constexpr double thinnest_band = 3;
constexpr double line_height = 15;
constexpr double label_width = 62;

/// Ranks against time, as an SVG element. `page_head` has its styles.
class Chart {
 public:
  explicit Chart(const History& history)
      : history_(history), span_(std::max(history.end - history.begin, 1e-3)) {
    for (const RunInterval& interval : history.intervals) {
      lanes_ = std::max(lanes_, interval.first_rank + interval.rank_count);
    }
    for (const Incident& incident : history.incidents) {
      lanes_ = std::max(lanes_, incident.rank.value_or(0) + 1);
    }
    lane_height_ = std::min(tallest_lane, tallest_plot / lanes_);
  }

  std::string draw() const {
    return fmt::format(
        "<svg viewBox='0 0 {} {:.0f}' role='img' aria-label='Ranks against time'>\n{}{}{}{}</svg>\n",
        picture_width, bottom() + bottom_margin, draw_lanes(), draw_time_axis(), draw_bands(),
        draw_failures());
  }

 private:
  double x_of(double time) const { return left_margin + (time - history_.begin) / span_ * plot_width; }
  double y_of(double rank) const { return top_margin + rank * lane_height_; }
  double bottom() const { return y_of(lanes_); }

  std::string draw_time_axis() const {
    constexpr int most_ticks = 10;
    const double unit = span_ > 3 * 3600 ? 3600 : span_ > 5 * 60 ? 60 : span_ > 0.5 ? 1 : 1e-3;
    const char* unit_name = unit == 3600 ? "h" : unit == 60 ? "min" : unit == 1 ? "s" : "ms";
    const double step = round_step(span_ / unit / most_ticks);
    std::string svg =
        fmt::format("<path class='axis' d='M{} {:.1f}h{}'/>\n", left_margin, bottom() + 4, plot_width);
    for (int tick = 0; tick * step * unit <= span_; ++tick) {
      svg += fmt::format(
          "<path class='axis' d='M{0:.1f} {1:.1f}v5'/><text x='{0:.1f}' y='{2:.1f}'>{3:g} {4}</text>\n",
          x_of(history_.begin + tick * step * unit), bottom() + 4, bottom() + 22, tick * step, unit_name);
    }
    return svg;
  }

  std::string draw_lanes() const {
    std::string svg;
    for (const RunInterval& interval : history_.intervals) {
      svg += fmt::format("<rect class='running' x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}'/>\n",
                         x_of(interval.begin), y_of(interval.first_rank),
                         x_of(interval.end) - x_of(interval.begin), interval.rank_count * lane_height_);
    }
    const auto step = static_cast<std::uint32_t>(round_step(std::max(1.0, line_height / lane_height_)));
    for (std::uint32_t rank = 0; rank < lanes_; rank += step) {
      svg += fmt::format("<path class='gap' d='M{} {:.1f}h{}' stroke-width='{}'/>", left_margin, y_of(rank),
                         plot_width, step == 1 ? 4 : 1);
      svg += fmt::format("<text class='rank' x='{}' y='{:.1f}'>rank {}</text>\n", left_margin - 6,
                         y_of(rank + 0.5) + 4, rank);
    }
    return svg;
  }

  std::string draw_bands() const {
    std::string svg;
    double last_label = -label_width;
    for (const Incident& incident : history_.incidents) {
      if (incident.kind == Incident::Kind::failure || incident.kind == Incident::Kind::notice) {
        continue;
      }
      const std::string cost = as_duration(incident.end - incident.begin);
      const double left = x_of(incident.begin);
      const double width = std::max(x_of(incident.end) - left, thinnest_band);
      svg += fmt::format(
          "<rect class='band {0}' x='{1:.2f}' y='{2}' width='{3:.2f}' height='{4:.1f}'>"
          "<title>{0}, {5}: {6}</title></rect>\n",
          name_of(incident.kind), left, top_margin - 6, width, bottom() - top_margin + 8, cost,
          escape_markup(incident.text));
      if (const double middle = left + width / 2; middle - last_label >= label_width) {
        svg += fmt::format("<text class='cost {}' x='{:.1f}' y='{}'>{}</text>\n", name_of(incident.kind),
                           middle, top_margin - 12, cost);
        last_label = middle;
      }
    }
    return svg;
  }

  std::string draw_failures() const {
    std::string svg;
    for (const Incident& incident : history_.incidents) {
      if (incident.rank) {
        svg += fmt::format(
            "<path class='cross failure' d='M{:.1f} {:.1f}m-6 -6l12 12m0 -12l-12 "
            "12'><title>{}</title></path>\n",
            x_of(incident.begin), y_of(*incident.rank + 0.5), escape_markup(incident.text));
      }
    }
    return svg;
  }

  const History& history_;
  double span_;
  std::uint32_t lanes_ = 1;
  double lane_height_ = 0;
};

// The kinds' colours stay apart for the colour-blind.
constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --paper: #fff; --ink: #1f2933; --faint: #616e7c; --rule: #d9dee4; --lane: #dbe4ec }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14181d; --ink: #e4e7eb; --faint: #9aa5b1; --rule: #323f4b; --lane: #2c3946 }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 1000px; margin: 24px auto; padding: 0 20px }
section + section { margin-top: 36px }
h1 { font-size: 22px; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 17px; margin: 28px 0 0 }
p { color: var(--faint); margin: 2px 0 10px }
ul { display: flex; flex-wrap: wrap; gap: 4px 24px; list-style: none; margin: 0 0 10px; padding: 0 }
.failure { --kind: #d7301f } .recovery { --kind: #d98200 } .resize { --kind: #009e73 }
.checkpoint { --kind: #1b7fc4 } .restart { --kind: #b35c9e } .evacuation { --kind: #7a68d6 }
.stop, .notice { --kind: #8792a0 }
.part0 { --kind: #a9b8c6 } .part1 { --kind: #1b7fc4 } .part2 { --kind: #d98200 } .part3 { --kind: #009e73 }
.part4 { --kind: #b35c9e } .rest { --kind: #56616d }
.cell { fill: var(--kind); shape-rendering: crispEdges } .frame { fill: none; stroke: var(--rule) }
text.key { text-anchor: start }
li::before, td.kind::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 7px;
                              border-radius: 2px; background: var(--kind) }
svg { display: block; width: 100% }
text { font-size: 12px; fill: var(--faint); text-anchor: middle }
text.rank { text-anchor: end }
text.cost { fill: var(--kind); font-weight: 600 }
.running { fill: var(--lane) } .gap { stroke: var(--paper) } .axis { stroke: var(--faint) }
.band { fill: var(--kind); opacity: .85 } .band.stop { opacity: .2 }
.cross { stroke: var(--kind); stroke-width: 3; stroke-linecap: round }
table { border-collapse: collapse; width: 100%; margin-top: 10px }
th, td { padding: 3px 16px 3px 0; text-align: left; vertical-align: top; white-space: nowrap;
         border-bottom: 1px solid var(--rule) }
.time { text-align: right; font-variant-numeric: tabular-nums }
td:last-child { width: 100%; white-space: normal; overflow-wrap: anywhere }
</style>
)";

std::string draw_totals(const History& history) {
  struct Total {
    std::size_t count = 0;
    double cost = 0;
  };
  std::map<Incident::Kind, Total> totals;
  for (const Incident& incident : history.incidents) {
    ++totals[incident.kind].count;
    totals[incident.kind].cost += incident.end - incident.begin;
  }
  totals.erase(Incident::Kind::notice);
  std::string items;
  for (const auto& [kind, total] : totals) {
    const std::string_view name = name_of(kind);
    const std::string plural = kind == Incident::Kind::recovery ? "recoveries" : fmt::format("{}s", name);
    items += fmt::format("<li class='{}'>{} {}{}</li>\n", name, total.count, total.count == 1 ? name : plural,
                         total.cost > 0 ? ", " + as_duration(total.cost) : "");
  }
  return fmt::format("<ul>\n{}</ul>\n", items);
}

std::string draw_incidents(const History& history) {
  if (history.incidents.empty()) {
    return "<p>No failure, resize or checkpoint was recorded.</p>\n";
  }
  std::string rows;
  for (const Incident& incident : history.incidents) {
    rows += fmt::format("<tr><td class='time'>{0}<td class='kind {1}'>{1}<td class='time'>{2}<td>{3}\n",
                        as_duration(incident.begin - history.begin), name_of(incident.kind),
                        incident.end > incident.begin ? as_duration(incident.end - incident.begin) : "",
                        escape_markup(incident.text));
  }
  return fmt::format(
      "<table>\n<tr><th class='time'>After<th>Event<th class='time'>Cost<th>Details\n{}</table>\n", rows);
}

std::string draw_section(const History& history) {
  const std::string span = as_duration(history.end - history.begin);
  const std::string ending = history.status
                                 ? fmt::format("ended after {} with status {}", span, *history.status)
                                 : fmt::format("had not ended at its last event, after {}", span);
  const std::string incidents = history.incidents.empty() && !history.profile.empty()
                                    ? ""
                                    : draw_totals(history) + Chart(history).draw() + draw_incidents(history);
  return fmt::format("<section>\n<h1>{}</h1>\n<p>Began at {}, and {}.</p>\n{}{}</section>\n",
                     escape_markup(history.job),
                     as_date(static_cast<std::int64_t>(history.begin) * os::second), ending, incidents,
                     draw_profile(history.profile));
}

}  // namespace

std::string draw_page(const std::vector<History>& histories) {
  std::string page =
      fmt::format("{}<title>{}: Ductile report</title>\n", page_head, escape_markup(histories.front().job));
  for (const History& history : histories) {
    page += draw_section(history);
  }
  return page + "</html>\n";
}

}  // namespace ductile::launcher
