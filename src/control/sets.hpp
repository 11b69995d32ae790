#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/protocol/set_names.hpp"

namespace ductile::control {

/// The job's immutable process sets, and the chains of versions that are made of them. Nothing is ever
/// forgotten, so a set takes only its runs and one index.
class Sets {
 public:
  Sets() = default;
  explicit Sets(const ProcessSet& founders);

  SetId add(const ProcessSet& members);
  SetId next_id() const { return SetId{static_cast<std::uint32_t>(ends_.size())}; }
  ProcessSet operator[](SetId set) const;

  /// Both fail if there is no such set.
  Description describe(std::string_view name);
  Description describe(const std::string& chain, std::uint32_t version);

  bool is_chain(std::string_view name) const { return chains_.contains(name); }
  /// It is 0 if there is no such chain.
  std::uint32_t newest_version(std::string_view chain);
  Advanced advance(const Advance& request);

  /// The newest version of ductile://job.
  ProcessSet job() { return describe(job_set_name).members; }
  /// Makes a version, unless the members are the same.
  void set_job(const ProcessSet& members);
  /// The same for a process that is gone. When a job ends all go, so the work is put off until somebody
  /// looks.
  void remove_from_job(ProcessId process) { departures_.push_back(process); }

  void fields(auto& visit) { visit(runs_, ends_, chains_, departures_); }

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
