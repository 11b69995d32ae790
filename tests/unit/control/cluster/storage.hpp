#pragma once

#include <set>

#include "control/cluster/agent.hpp"
#include "control/controller.hpp"

namespace ductile::control::simulated {

struct Checkpoint {
  ControllerSnapshot controller;
  std::vector<Alarm> alarms;
  std::map<ProcessId, Image> images;
  std::map<SegmentId, Memory> segments;
  std::vector<ProcessSet> bundles;
};

/// The launcher's part in a checkpoint, and the disk.
class Storage {
 public:
  explicit Storage(Launcher& launcher) : launcher_(launcher) {}

  const std::optional<Checkpoint>& latest() const { return latest_; }

  void carry_out(const StorageOrder& order);
  void note_telling() { is_disturbed_ = true; }
  void note_saved(HostId host, Attempt attempt);
  void forget(HostId host);
  void abandon();

  void save(Attempt attempt, const Image& image);
  void save(Attempt attempt, SegmentId segment, const Memory& memory);

 private:
  void write();
  void commit_if_due();

  Launcher& launcher_;
  Attempt attempt_{};
  std::uint64_t abandoned_ = 0;
  bool is_disturbed_ = false;
  bool is_commit_due_ = false;
  std::set<HostId> unsaved_;
  std::optional<Checkpoint> draft_;
  std::optional<Checkpoint> latest_;
};

}  // namespace ductile::control::simulated
