#include "abi/fortran/handles.hpp"

namespace ductile::fortran {

// For MPI_COMM_NULL these ask nothing, so that the program's own call is the one that reports it.

int peer_count(int comm) {
  const auto c_comm = from_integer<MPI_Comm>(comm);
  int is_inter = 0;
  int count = 0;
  if (c_comm != MPI_COMM_NULL && PMPI_Comm_test_inter(c_comm, &is_inter) == MPI_SUCCESS) {
    (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(c_comm, &count);
  }
  return count;
}

Degrees degrees(int comm) {
  const auto c_comm = from_integer<MPI_Comm>(comm);
  int topology = MPI_UNDEFINED;
  if (c_comm != MPI_COMM_NULL) {
    PMPI_Topo_test(c_comm, &topology);
  }
  Degrees found;
  if (topology == MPI_CART) {
    int dimensions = 0;
    PMPI_Cartdim_get(c_comm, &dimensions);
    found = {2 * dimensions, 2 * dimensions};
  } else if (topology == MPI_GRAPH) {
    int rank = 0;
    PMPI_Comm_rank(c_comm, &rank);
    PMPI_Graph_neighbors_count(c_comm, rank, &found.in);
    found.out = found.in;
  } else if (topology == MPI_DIST_GRAPH) {
    int is_weighted = 0;
    PMPI_Dist_graph_neighbors_count(c_comm, &found.in, &found.out, &is_weighted);
  }
  return found;
}

int count_at_root(int count, int root, int comm) {
  const auto c_comm = from_integer<MPI_Comm>(comm);
  int rank = 0;
  const bool is_root =
      c_comm != MPI_COMM_NULL && PMPI_Comm_rank(c_comm, &rank) == MPI_SUCCESS && rank == root;
  return is_root ? count : 0;
}

}  // namespace ductile::fortran
