#include "launcher/report/page.hpp"

#include <fmt/core.h>

#include <map>

#include "launcher/common/format.hpp"
#include "launcher/report/chart.hpp"
#include "launcher/report/markup.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {
namespace {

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
p { color: var(--faint); margin: 2px 0 10px }
ul { display: flex; flex-wrap: wrap; gap: 4px 24px; list-style: none; margin: 0 0 10px; padding: 0 }
.failure { --kind: #d7301f } .recovery { --kind: #d98200 } .resize { --kind: #009e73 }
.checkpoint { --kind: #1b7fc4 } .restart { --kind: #b35c9e } .evacuation { --kind: #7a68d6 }
.stop, .notice { --kind: #8792a0 }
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
  return fmt::format("<section>\n<h1>{}</h1>\n<p>Began at {}, and {}.</p>\n{}{}{}</section>\n",
                     escape_markup(history.job),
                     as_date(static_cast<std::int64_t>(history.begin) * os::second), ending,
                     draw_totals(history), draw_chart(history), draw_incidents(history));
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
