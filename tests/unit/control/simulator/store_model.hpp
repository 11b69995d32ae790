#pragma once

#include <map>

#include "control/simulator/simulation.hpp"

namespace ductile::control {

/// Names one commit. Later commits have higher ones.
using Stamp = std::uint64_t;

/// The store's memory, in which each piece holds the stamp of its commit.
struct StoreModel {
  struct Memory {
    Lease lease{};
    std::map<Bytes, Stamp> contents;
    /// Who may write in it.
    const Actor* writer = nullptr;
  };

  /// Checks that no segment is lent or scrapped while it is needed.
  void observe(const Actions& actions, Simulation& simulation);

  std::map<SegmentId, Memory> segments;
  /// The commits that have been asked for: the stamp and the segment of each asker.
  std::map<Asker, std::pair<Stamp, SegmentId>> asked;
  std::map<Stamp, std::uint32_t> sizes;
  /// The latest commit that the controller has carried out, and the segments that hold it.
  Stamp committed = 0;
  std::set<SegmentId> needed;
  /// The latest commit of which any process has learnt, from its success or by reading.
  Stamp known = 0;
};

/// A process that commits two names together, and reads them.
class StoreUser : public Actor {
 protected:
  StoreUser(const Birth& birth, StoreModel& store) : Actor(birth), store_(store) {}

  void put_and_commit(Stamp stamp, const Party& party, const Continuation& next);
  /// Checks that a name holds one whole commit, and none older than is known.
  void get(const Step& next);
  void drop_puts();

 private:
  void commit(Stamp stamp, const Party& party, const Continuation& next);
  /// It returns nothing if a later commit has freed a piece.
  std::optional<Stamp> read(const Location& location) const;

  StoreModel& store_;
  std::optional<SegmentFile> borrowed_;
  Bytes position_ = 0;
};

}  // namespace ductile::control
