#pragma once

// What an events file says of a job. Times are seconds since 1970.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/report/job_profile.hpp"

namespace ductile::launcher {

/// Neighbouring ranks that ran from one time to another.
struct RunInterval {
  std::uint32_t first_rank = 0;
  std::uint32_t rank_count = 0;
  double begin = 0;
  double end = 0;

  bool operator==(const RunInterval&) const = default;
};

struct Incident {
  enum class Kind { failure, recovery, resize, checkpoint, restart, evacuation, stop, notice };

  Kind kind{};
  double begin = 0;
  /// The incident's cost is the time from `begin` to `end`.
  double end = 0;
  std::string text;
  /// For a failure, the rank that has failed.
  std::optional<std::uint32_t> rank;
};

struct History {
  std::string job;
  double begin = 0;
  double end = 0;
  /// Absent if the file does not have the job's end.
  std::optional<std::int64_t> status;
  std::vector<RunInterval> intervals;
  /// Sorted by their beginnings.
  std::vector<Incident> incidents;
  JobProfile profile;
};

/// One history for each time that a job was started afresh, in that order. A line that is cut short is
/// ignored, since the job is still writing it or its disk was full. Any other flaw fails, and names its line.
std::vector<History> parse_histories(std::string_view text);
std::vector<History> read_histories(const std::string& path);

}  // namespace ductile::launcher
