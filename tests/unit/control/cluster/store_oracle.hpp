#pragma once

#include "control/cluster/launcher.hpp"

namespace ductile::control::simulated {

/// Knows what the store has promised, and holds the controller and the hosts' memory to it.
class StoreOracle {
 public:
  void note_event(const Event& event, const Launcher& launcher);
  void note_actions(const Actions& actions, const Launcher& launcher, Marks& marks);
  /// A checkpoint holds one copy of each byte, so nothing is redundant after a restart.
  void note_restart() { note_single_copies(); }
  void check_redundancy(const Launcher& launcher) const;
  /// Call it only while the job is at rest.
  static void check_for_leaks(const Launcher& launcher);

 private:
  struct Name {
    std::vector<Piece> pieces;
    /// How many hosts may have taken it with them since it was last redundant.
    int losses = 0;

    bool may_be_lost() const { return losses > 1; }
  };

  void note_single_copies();
  void note_record(const std::string& event);
  void note_answer(const Ask& ask, const Reply& reply, Marks& marks) const;

  std::map<Asker, Ask> asked_;
  std::map<std::string, Name> names_;
  /// Whether only one host was usable before the latest event, which may have let postponed events through.
  bool had_one_host_ = false;
};

}  // namespace ductile::control::simulated
