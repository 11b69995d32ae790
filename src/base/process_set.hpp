#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "base/strided_set.hpp"

namespace ductile {

/// Distinct processes in some order. A regular set takes a few words whatever its size.
class ProcessSet {
 public:
  /// Consecutive ids. A set travels as a list of these, as the ranks of old checkpoints expect.
  struct Run {
    ProcessId first{};
    std::uint32_t size = 0;

    bool contains(ProcessId process) const { return number(process) - number(first) < size; }
    bool operator==(const Run&) const = default;
  };

  class Iterator {
   public:
    Iterator(const ProcessSet& set, std::uint32_t index) : set_(&set), index_(index) {}

    ProcessId operator*() const { return (*set_)[index_]; }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const ProcessSet* set_;
    std::uint32_t index_;
  };

  ProcessSet() = default;
  ProcessSet(ProcessId first, std::uint32_t size) { append(first, size); }
  explicit ProcessSet(std::span<const Run> runs);

  static ProcessSet only(ProcessId process) { return {process, 1}; }
  /// Every id that the job can give out.
  static ProcessSet whole_job(JobNumber job) { return {first_process_of(job), processes_per_job}; }

  bool empty() const { return size() == 0; }
  std::uint32_t size() const { return ids_.size(); }
  const StridedSet& ids() const { return ids_; }
  /// Makes the list, with each run as long as it can be.
  std::vector<Run> runs() const;
  ProcessId operator[](std::uint32_t index) const {
    return ProcessId{static_cast<std::uint32_t>(ids_[index])};
  }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }

  std::optional<std::uint32_t> index_of(ProcessId process) const { return ids_.index_of(number(process)); }
  bool contains(ProcessId process) const { return index_of(process).has_value(); }
  std::set<ProcessId> as_set() const;

  /// The set must hold none of them.
  void append(ProcessId first, std::uint32_t size = 1) { ids_.append(number(first), size); }

  /// These keep this set's order.
  ProcessSet slice(std::uint32_t start, std::uint32_t size) const;
  ProcessSet without(const ProcessSet& other) const;
  ProcessSet within(const ProcessSet& other) const { return without(without(other)); }
  ProcessSet where(FunctionRef<bool(ProcessId)> is_wanted) const;
  /// The union.
  ProcessSet followed_by(const ProcessSet& other) const;

  bool operator==(const ProcessSet&) const = default;
  void fields(auto& visit) {
    std::vector<Run> listed = runs();
    visit(listed);
    // A writer leaves the list as it is, and must not assign to a set that may be const.
    if (listed != runs()) {
      *this = ProcessSet(listed);
    }
  }

 private:
  friend class StridedProcessSet;

  StridedSet ids_;
};

/// The same, but evenly spaced ids travel in a few bytes too. That is for the sets that every member sends.
/// The ranks of old checkpoints cannot read it, but what they write is read as this.
class StridedProcessSet : public ProcessSet {
 public:
  StridedProcessSet(ProcessSet set = {}) : ProcessSet(std::move(set)) {}

  void fields(auto& visit) {
    std::vector<Run> listed = strided_runs();
    visit(listed);
    if (listed != strided_runs()) {
      assign(listed);
    }
  }

 private:
  /// A run whose size has this bit stands for that many more ids, each `first` after the one before.
  static constexpr std::uint32_t continuation_bit = 1U << 31;

  std::vector<Run> strided_runs() const;
  void assign(std::span<const Run> runs);
};

}  // namespace ductile
