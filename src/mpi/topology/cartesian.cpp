#include "mpi/topology/cartesian.hpp"

#include "mpi/binding/addresses.hpp"
#include "mpi/topology/access.hpp"
#include "mpi/topology/dims.hpp"

namespace ductile::mpi {
namespace {

/// A dimension of a grid whose ranks count in row-major order.
struct Axis {
  int size;
  bool is_periodic;
  /// How far apart the ranks of neighbours are.
  Rank stride = 1;

  int coordinate_of(Rank rank) const { return rank / stride % size; }

  /// The rank that many steps on, or MPI_PROC_NULL.
  Rank shift(Rank rank, Count steps) const {
    const int from = coordinate_of(rank);
    const Count to = is_periodic ? ((from + steps) % size + size) % size : from + steps;
    return to >= 0 && to < size ? rank + static_cast<int>(to - from) * stride : constant::proc_null;
  }
};

/// With no axis it has one rank.
struct Grid {
  /// It sets the strides. The product of the sizes must fit a rank.
  explicit Grid(std::vector<Axis> its_axes) : axes(std::move(its_axes)) {
    std::for_each(axes.rbegin(), axes.rend(), [this](Axis& axis) {
      axis.stride = size;
      size *= axis.size;
    });
  }

  /// The one below and the one above, for each axis.
  std::vector<Rank> neighbours_of(Rank rank) const {
    std::vector<Rank> neighbours;
    for (const Axis& axis : axes) {
      neighbours.push_back(axis.shift(rank, -1));
      neighbours.push_back(axis.shift(rank, 1));
    }
    return neighbours;
  }

  std::vector<Axis> axes;
  Rank size = 1;
};

/// The ranks that can be reached from `rank` along some of a grid's axes, in row-major order.
std::vector<Rank> slice_through(Rank rank, const std::vector<Axis>& axes) {
  std::vector<Rank> ranks{rank};
  for (const Axis& axis : axes) {
    for (const Rank start : std::exchange(ranks, {})) {
      for (int coordinate = 0; coordinate < axis.size; ++coordinate) {
        ranks.push_back(axis.shift(start, coordinate - axis.coordinate_of(start)));
      }
    }
  }
  return ranks;
}

class Cartesian final : public Topology {
 public:
  static constexpr int own_kind = constant::cart;
  static constexpr const char* adjective = "Cartesian";

  Cartesian(const Grid& its_grid, Rank rank)
      : Topology(own_kind, its_grid.neighbours_of(rank)), grid(its_grid) {}

  const Grid grid;
};

const std::vector<Axis>& axes_of(const Comm& comm) {
  return topology_of<Cartesian>(comm).grid.axes;
}

Grid checked_grid(const Comm& comm, int ndims, std::span<const int> dims, std::span<const int> periods) {
  require_valid_ndims(ndims);
  std::vector<Axis> axes;
  Count size = 1;
  for (int index = 0; index < ndims; ++index) {
    if (dims[index] <= 0) {
      fail(ErrorClass::dims, "dims[{}] is {}, and must be positive", index, dims[index]);
    }
    size *= dims[index];
    if (size > comm.size()) {
      fail(ErrorClass::arg, "dims[{}] is {}, which makes the grid larger than the communicator's {} ranks",
           index, dims[index], comm.size());
    }
    axes.push_back({dims[index], periods[index] != 0});
  }
  return Grid(std::move(axes));
}

HandleOf<Comm> publish_with_grid(const Ref<Comm>& comm, const Grid& grid) {
  if (comm) {
    comm->set_topology(make_ref<Cartesian>(grid, comm->rank()));
  }
  return publish(comm);
}

}  // namespace

void cart_create(Comm& comm_old, int ndims, std::span<const int> dims, std::span<const int> periods,
                 bool /*reorder*/, HandleOf<Comm>& comm_cart) {
  require_intra(comm_old, "comm_old");
  const ContextId context = comm_old.next_child_context();
  const Grid grid = checked_grid(comm_old, ndims, dims, periods);
  comm_cart = publish_with_grid(comm_old.make_part(context, first_members(comm_old, grid.size)), grid);
}

void cart_map(const Comm& comm, int ndims, std::span<const int> dims, std::span<const int> periods,
              int& newrank) {
  require_intra(comm, "comm");
  newrank = rank_among_first(comm, checked_grid(comm, ndims, dims, periods).size);
}

void cart_sub(Comm& comm, const int* remain_dims, HandleOf<Comm>& newcomm) {
  const auto& axes = axes_of(comm);
  const ContextId context = comm.next_child_context();
  std::vector<Axis> kept;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (require_non_null(remain_dims, "remain_dims")[index] != 0) {
      kept.push_back(axes[index]);
    }
  }
  const Members members = select_members(*comm.team().local, slice_through(comm.rank(), kept));
  newcomm = publish_with_grid(comm.make_part(context, members), Grid(kept));
}

void cartdim_get(const Comm& comm, int& ndims) {
  ndims = static_cast<int>(axes_of(comm).size());
}

void cart_get(const Comm& comm, int maxdims, std::span<int> dims, std::span<int> periods,
              std::span<int> coords) {
  cart_coords(comm, comm.rank(), maxdims, coords);
  const auto& axes = axes_of(comm);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    dims[index] = axes[index].size;
    periods[index] = axes[index].is_periodic ? 1 : 0;
  }
}

void cart_rank(const Comm& comm, const int* coords, int& rank) {
  const auto& axes = axes_of(comm);
  Rank reached = 0;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    reached = axes[index].shift(reached, require_non_null(coords, "coords")[index]);
    if (reached == constant::proc_null) {
      fail(ErrorClass::arg, "coords[{}] is {}, and that dimension runs from 0 to {} and is not periodic",
           index, coords[index], axes[index].size - 1);
    }
  }
  rank = reached;
}

void cart_coords(const Comm& comm, Rank rank, int maxdims, std::span<int> coords) {
  const auto& axes = axes_of(comm);
  require_rank(rank, comm.size(), "rank");
  if (maxdims < std::ssize(axes)) {
    fail(ErrorClass::arg, "maxdims is {}, and the grid has {} dimensions", maxdims, axes.size());
  }
  for (std::size_t index = 0; index < axes.size(); ++index) {
    coords[index] = axes[index].coordinate_of(rank);
  }
}

void cart_shift(const Comm& comm, int direction, int disp, int& source, int& destination) {
  const auto& axes = axes_of(comm);
  if (direction < 0 || direction >= std::ssize(axes)) {
    fail(ErrorClass::arg, "direction is {}, and the grid has {} dimensions", direction, axes.size());
  }
  source = axes[direction].shift(comm.rank(), -Count{disp});
  destination = axes[direction].shift(comm.rank(), disp);
}

}  // namespace ductile::mpi
