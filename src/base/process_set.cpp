#include "base/process_set.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace ductile {
namespace {

std::uint64_t start_of(const ProcessSet::Run& run) {
  return number(run.first);
}

std::uint64_t end_of(const ProcessSet::Run& run) {
  return start_of(run) + run.size;
}

}  // namespace

ProcessSet::ProcessSet(std::span<const Run> runs) {
  for (const Run& run : runs) {
    // Runs come from the wire, and a size that wrapped would send lookups past the last run.
    if (end_of(run) > std::uint64_t{UINT32_MAX} + 1 || run.size > UINT32_MAX - size()) {
      fail(ErrorClass::other, "a set of processes has more ids than there are");
    }
    append(run.first, run.size);
  }
}

std::vector<ProcessSet::Run> ProcessSet::runs() const {
  std::vector<Run> runs;
  for (std::size_t index = 0; index < ids_.run_count(); ++index) {
    const StridedSet::Run& strided = ids_.run(index);
    const std::uint32_t size = strided.stride == 1 ? strided.size : 1;
    for (std::uint32_t offset = 0; offset < strided.size; offset += size) {
      if (!runs.empty() && end_of(runs.back()) == strided.at(offset)) {
        runs.back().size += size;
      } else {
        runs.push_back({(*this)[strided.first_index + offset], size});
      }
    }
  }
  return runs;
}

std::vector<ProcessSet::Run> StridedProcessSet::strided_runs() const {
  std::vector<Run> runs;
  for (std::size_t index = 0; index < ids_.run_count(); ++index) {
    const StridedSet::Run& run = ids_.run(index);
    runs.push_back({(*this)[run.first_index], run.stride == 1 ? run.size : 1});
    if (run.stride != 1) {
      runs.push_back({ProcessId{static_cast<std::uint32_t>(run.stride)}, continuation_bit | (run.size - 1)});
    }
  }
  return runs;
}

void StridedProcessSet::assign(std::span<const Run> runs) {
  ids_ = {};
  for (const Run& run : runs) {
    const bool is_continuation = (run.size & continuation_bit) != 0 && !empty();
    const std::int64_t count = is_continuation ? run.size - continuation_bit : run.size;
    const std::int64_t stride = is_continuation ? static_cast<std::int32_t>(run.first) : 1;
    const std::int64_t first = is_continuation ? number((*this)[size() - 1]) + stride : number(run.first);
    const std::int64_t last = first + (count - 1) * stride;
    if (stride == 0 || count > UINT32_MAX - size() ||
        (count > 0 && (std::min(first, last) < 0 || std::max(first, last) > UINT32_MAX))) {
      fail(ErrorClass::other, "a set of processes has more ids than there are");
    }
    ids_.append(first, static_cast<std::uint32_t>(count), stride);
  }
}

std::set<ProcessId> ProcessSet::as_set() const {
  std::set<ProcessId> all;
  for (const ProcessId process : *this) {
    all.insert(process);
  }
  return all;
}

ProcessSet ProcessSet::where(FunctionRef<bool(ProcessId)> is_wanted) const {
  ProcessSet wanted;
  for (const ProcessId process : *this) {
    if (is_wanted(process)) {
      wanted.append(process);
    }
  }
  return wanted;
}

ProcessSet ProcessSet::slice(std::uint32_t start, std::uint32_t size) const {
  ProcessSet part;
  for (const Run& run : runs()) {
    const std::uint32_t skipped = std::min(start, run.size);
    const std::uint32_t taken = std::min(size, run.size - skipped);
    part.append(ProcessId{number(run.first) + skipped}, taken);
    start -= skipped;
    size -= taken;
  }
  return part;
}

ProcessSet ProcessSet::without(const ProcessSet& other) const {
  std::vector<Run> holes = other.runs();
  std::ranges::sort(holes, {}, &Run::first);
  ProcessSet rest;
  const auto keep = [&](std::uint64_t start, std::uint64_t end) {
    if (start < end) {
      rest.append(ProcessId{static_cast<std::uint32_t>(start)}, static_cast<std::uint32_t>(end - start));
    }
  };
  for (const Run& run : runs()) {
    std::uint64_t next = start_of(run);
    auto hole = std::ranges::partition_point(holes, [&](const Run& early) { return end_of(early) <= next; });
    for (; hole != holes.end() && start_of(*hole) < end_of(run); ++hole) {
      keep(next, start_of(*hole));
      next = end_of(*hole);
    }
    keep(next, end_of(run));
  }
  return rest;
}

ProcessSet ProcessSet::followed_by(const ProcessSet& other) const {
  ProcessSet both = *this;
  for (const Run& run : other.without(*this).runs()) {
    both.append(run.first, run.size);
  }
  return both;
}

}  // namespace ductile
