// Usage: memory_model [--survey] [PREFIX]
// Checks the scenarios whose names begin with PREFIX. --survey also relaxes each ordered line in turn.

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <string_view>
#include <thread>

#include "checker/explorer.hpp"
#include "checker/scenario.hpp"
#include "checker/source_lines.hpp"

namespace ductile::memory_model {
namespace {

using SitesByLine = std::map<SourceLine, std::set<Site>>;

void print_trace(const std::vector<Step>& trace) {
  std::set<Site> sites;
  for (const Step& step : trace) {
    sites.insert(step.site);
  }
  auto lines = find_source_lines(sites);
  for (const Step& step : trace) {
    const SourceLine& line = lines[step.site];
    const std::string place = line.file.empty() ? "" : fmt::format("{}:{}", line.file, line.number);
    fmt::print("  thread {} {:<12} {:<8x} {:<26} {}\n", step.thread, step.operation, step.value, place,
               line.text);
  }
}

/// A set-up changes global variables for good, so each scenario has a process of its own.
template <class Work>
bool succeeds_in_child(const Work& work) {
  std::fflush(stdout);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool has_succeeded = work();
    std::fflush(stdout);
    ::_exit(has_succeeded ? 0 : 1);
  }
  int status = 0;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

bool fails_without(Explorer& explorer, const SitesByLine::value_type& entry) {
  const auto& [line, sites] = entry;
  const std::string failure = explorer.run(sites).failure;
  fmt::print("  without {}:{}: {}\n", line.file, line.number, failure.empty() ? "holds" : failure);
  return !failure.empty();
}

bool needs(Explorer& explorer, const SitesByLine& lines, const NeededLine& needed) {
  bool is_found = false;
  bool are_all_needed = true;
  for (const auto& entry : lines) {
    if (entry.first.file == needed.file && entry.first.text.find(needed.text) != std::string::npos) {
      is_found = true;
      are_all_needed &= fails_without(explorer, entry);
    }
  }
  if (!is_found) {
    fmt::print("  no ordered line of {} has '{}'\n", needed.file, needed.text);
  }
  return is_found && are_all_needed;
}

bool check(const Scenario& scenario, bool is_survey) {
  Explorer explorer(scenario.set_up, scenario.options);
  const Result result = explorer.run();
  if (!scenario.expected_failure.empty()) {
    fmt::print("{}: must fail with '{}', and gives '{}'\n", scenario.name, scenario.expected_failure,
               result.failure);
    return result.failure == scenario.expected_failure;
  }
  if (!result.failure.empty() || result.executions == 0) {
    fmt::print("{}: {}\n", scenario.name, result.failure.empty() ? "no execution ends" : result.failure);
    print_trace(result.trace);
    return false;
  }
  fmt::print("{}: holds in all {} executions\n", scenario.name, result.executions);
  SitesByLine lines;
  for (const auto& [site, line] : find_source_lines(result.ordered_sites)) {
    lines[line].insert(site);
  }
  if (is_survey) {
    for (const auto& entry : lines) {
      fmt::print("{}      {}\n", fails_without(explorer, entry) ? "*" : " ", entry.first.text);
    }
    return true;
  }
  return std::ranges::all_of(scenario.needed, [&](const auto& line) { return needs(explorer, lines, line); });
}

}  // namespace
}  // namespace ductile::memory_model

int main(int count, char** arguments) {
  using namespace ductile::memory_model;
  // std::shared_ptr counts without atomic operations in a process that has never had a second thread.
  std::thread([] {}).join();
  const bool is_survey = count > 1 && std::string_view(arguments[1]) == "--survey";
  const std::string_view prefix = count > 1 + is_survey ? arguments[1 + is_survey] : "";
  int checked = 0;
  int failed = 0;
  for (const Scenario& scenario : all_scenarios) {
    if (std::string_view(scenario.name).starts_with(prefix)) {
      ++checked;
      if (!succeeds_in_child([&] { return check(scenario, is_survey); })) {
        fmt::print("FAILED: {}\n", scenario.name);
        ++failed;
      }
    }
  }
  fmt::print("{} of {} scenarios have failed\n", failed, checked);
  return failed == 0 && checked > 0 ? 0 : 1;
}
