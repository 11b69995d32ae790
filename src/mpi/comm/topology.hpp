#pragma once

#include <span>
#include <vector>

#include "base/ids.hpp"
#include "base/ref.hpp"
#include "mpi/constants.hpp"

namespace ductile::mpi {

/// A communicator's topology, as one of its ranks sees it. It never changes, so duplicates share it.
class Topology : public RefCounted {
 public:
  /// What MPI_Topo_test says.
  int kind() const { return kind_; }
  bool is_cartesian() const { return kind_ == constant::cart; }

  /// This rank's neighbours, in the order of a neighbourhood collective's blocks. In a grid they are the one
  /// below and the one above in each dimension, and MPI_PROC_NULL where there is none.
  std::span<const Rank> sources() const { return sources_; }
  std::span<const Rank> destinations() const { return destinations_; }

 protected:
  Topology(int kind, std::vector<Rank> sources, std::vector<Rank> destinations)
      : kind_(kind), sources_(std::move(sources)), destinations_(std::move(destinations)) {}
  Topology(int kind, const std::vector<Rank>& neighbours) : Topology(kind, neighbours, neighbours) {}

 private:
  int kind_;
  std::vector<Rank> sources_;
  std::vector<Rank> destinations_;
};

}  // namespace ductile::mpi
