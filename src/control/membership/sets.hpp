#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/protocol/set_names.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// The job's immutable process sets, and the versioned sets, each of which is a chain of immutable ones.
/// No set is ever forgotten, so each is kept in little room: its runs, and one index.
class Sets {
 public:
  explicit Sets(const ProcessSet& founders);

  SetId add(const ProcessSet& members);
  SetId next_id() const { return SetId{static_cast<std::uint32_t>(ends_.size())}; }
  ProcessSet operator[](SetId set) const;

  /// Both throw an Error if there is no such set.
  Description describe(std::string_view name);
  Description describe(const std::string& chain, std::uint32_t version);

  bool is_chain(std::string_view name) const { return chains_.contains(name); }
  /// Returns 0 if there is no such chain.
  std::uint32_t newest_version(std::string_view chain);
  Advanced advance(const Advance& request);

  /// The newest version of ductile://job.
  ProcessSet job() { return describe(job_set_name).members; }
  /// Makes a new version of ductile://job, unless the members are the same.
  void set_job(const ProcessSet& members);
  /// The same for a process that is gone. When a job ends all go, so the work is put off until somebody
  /// looks.
  void remove_from_job(ProcessId process) { departures_.push_back(process); }

  saved::Sets save() const;
  void load(const saved::Sets& saved);

 private:
  Description describe(ProcessSet members, std::string alias) const;
  void record_departures();
  void append_to_job(const ProcessSet& members);

  std::vector<ProcessSet::Run> runs_;
  /// For each set, where its runs end.
  std::vector<std::uint32_t> ends_;
  std::map<std::string, std::vector<SetId>, std::less<>> chains_;
  std::vector<ProcessId> departures_;
};

}  // namespace ductile::control
