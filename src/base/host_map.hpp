#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/ids.hpp"

namespace ductile {

/// Gives a host to each of a job's processes so far, by their ordinals. Blocks of processes on one host after
/// another, and processes dealt out in turn, take a few words however many there are.
class HostMap {
 public:
  /// How many processes it knows.
  std::uint32_t size() const { return runs_.empty() ? 0 : runs_.back().first + runs_.back().size; }
  bool knows(ProcessId process) const { return ordinal_of(process) < size(); }
  /// It must know the process.
  HostId host_of(ProcessId process) const {
    const std::uint32_t ordinal = ordinal_of(process);
    const Run& run = *std::ranges::partition_point(
        runs_, [ordinal](const Run& early) { return early.first + early.size <= ordinal; });
    return run.host_at(ordinal - run.first);
  }

  bool has_several_hosts() const { return runs_.size() > 1 || (!runs_.empty() && runs_.front().hosts > 1); }

  /// For the next process.
  void append(HostId host) {
    if (runs_.empty() || !runs_.back().try_append(host)) {
      runs_.push_back({.first = size(), .first_host = host});
    }
  }

  bool operator==(const HostMap&) const = default;
  void fields(auto& visit) { visit(runs_); }

 private:
  /// Goes round `hosts` consecutive hosts, and gives each `block` processes at a time.
  struct Run {
    std::uint32_t first = 0;
    std::uint32_t size = 1;
    HostId first_host{};
    std::uint32_t hosts = 1;
    std::uint32_t block = 1;

    HostId host_at(std::uint32_t index) const { return HostId{number(first_host) + index / block % hosts}; }
    bool try_append(HostId host) {
      if (hosts == 1 && host == first_host) {
        ++block;
      } else if (size == block * hosts && number(host) == number(first_host) + hosts) {
        ++hosts;
      } else if (host != host_at(size)) {
        return false;
      }
      ++size;
      return true;
    }

    bool operator==(const Run&) const = default;
  };

  std::vector<Run> runs_;
};

}  // namespace ductile
