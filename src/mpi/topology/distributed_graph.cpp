#include "mpi/topology/distributed_graph.hpp"

#include <numeric>

#include "mpi/binding/addresses.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/topology/access.hpp"

namespace ductile::mpi {
namespace {

/// The edges that enter a rank, or those that leave it.
struct EdgeList {
  std::vector<Rank> ranks;
  std::vector<int> weights;

  void add(Rank rank, int weight) {
    ranks.push_back(rank);
    weights.push_back(weight);
  }
};

class DistributedGraph final : public Topology {
 public:
  static constexpr int own_kind = constant::dist_graph;
  static constexpr const char* adjective = "distributed graph";

  DistributedGraph(EdgeList in, EdgeList out, bool has_weights)
      : Topology(own_kind, std::move(in.ranks), std::move(out.ranks)),
        is_weighted(has_weights),
        source_weights(std::move(in.weights)),
        destination_weights(std::move(out.weights)) {}

  const bool is_weighted;
  const std::vector<int> source_weights;
  const std::vector<int> destination_weights;
};

struct Edge {
  Rank source;
  Rank destination;
  int weight;
};

bool is_unweighted(const int* weights) {
  return is_address(weights, unweighted_address);
}

void require_array(const int* weights, const char* argument) {
  if (is_unweighted(weights)) {
    fail(ErrorClass::arg, "{} is MPI_UNWEIGHTED, and the other array of weights is not", argument);
  }
  if (is_address(require_non_null(weights, argument), empty_weights_address)) {
    fail(ErrorClass::arg, "{} is MPI_WEIGHTS_EMPTY, and there are edges", argument);
  }
}

int checked_weight(const int* weights, Count index, const char* argument) {
  require_array(weights, argument);
  if (weights[index] < 0) {
    fail(ErrorClass::arg, "{}[{}] is {}, and must not be negative", argument, index, weights[index]);
  }
  return weights[index];
}

EdgeList checked_neighbours(std::span<const Rank> ranks, bool is_weighted, const int* weights,
                            const char* weights_name) {
  EdgeList neighbours;
  for (Count index = 0; index < std::ssize(ranks); ++index) {
    neighbours.add(ranks[index], is_weighted ? checked_weight(weights, index, weights_name) : 0);
  }
  return neighbours;
}

std::vector<Edge> checked_edges(Rank size, std::span<const int> sources, std::span<const int> degrees,
                                const int* destinations, const int* weights) {
  std::vector<Edge> edges;
  for (Count node = 0; node < std::ssize(sources); ++node) {
    require_rank(sources[node], size, "sources", node);
    if (degrees[node] < 0) {
      fail(ErrorClass::arg, "degrees[{}] is {}, and must not be negative", node, degrees[node]);
    }
    for (int taken = 0; taken < degrees[node]; ++taken) {
      const Count index = std::ssize(edges);
      require_rank(require_non_null(destinations, "destinations")[index], size, "destinations", index);
      const int weight = is_unweighted(weights) ? 0 : checked_weight(weights, index, "weights");
      edges.push_back({sources[node], destinations[index], weight});
    }
  }
  return edges;
}

/// Collective. Sends each edge to its two ends, and returns those that touch this rank. Both ends get
/// repeated edges in one order, by which neighbourhood collectives pair them.
std::vector<Edge> deliver(Comm& comm, std::span<const Edge> edges) {
  std::vector<std::vector<Edge>> by_rank(comm.size());
  for (const Edge& edge : edges) {
    by_rank[edge.source].push_back(edge);
    if (edge.destination != edge.source) {
      by_rank[edge.destination].push_back(edge);
    }
  }
  std::vector<Edge> outgoing;
  std::vector<Bytes> outgoing_sizes;
  for (const std::vector<Edge>& block : by_rank) {
    outgoing.insert(outgoing.end(), block.begin(), block.end());
    outgoing_sizes.push_back(block.size() * sizeof(Edge));
  }
  std::vector<Bytes> incoming_sizes(comm.size());
  comm.collectives().alltoall(std::as_bytes(std::span(outgoing_sizes)),
                              std::as_writable_bytes(std::span(incoming_sizes)));
  std::vector<Edge> incoming(std::reduce(incoming_sizes.begin(), incoming_sizes.end()) / sizeof(Edge));
  comm.collectives().alltoallv(std::as_bytes(std::span(outgoing)), outgoing_sizes,
                               std::as_writable_bytes(std::span(incoming)), incoming_sizes);
  return incoming;
}

HandleOf<Comm> publish_graph(const Comm& comm_old, ContextId context, const Ref<DistributedGraph>& graph,
                             const Info* info) {
  const Ref<Comm> comm = comm_old.make_child(context, comm_old.team().local);
  comm->set_topology(graph);
  comm->hints().update(info);
  return publish(comm);
}

void copy_weights(std::span<const int> weights, int* room, int room_size, const char* argument) {
  if (!is_unweighted(room) && !weights.empty() && room_size > 0) {
    require_array(room, argument);
    copy_what_fits(weights, {room, static_cast<std::size_t>(room_size)});
  }
}

}  // namespace

void dist_graph_create(Comm& comm_old, int /*n*/, std::span<const int> sources, std::span<const int> degrees,
                       const int* destinations, const int* weights, const Info* info, bool /*reorder*/,
                       HandleOf<Comm>& comm_dist_graph) {
  require_intra(comm_old, "comm_old");
  const ContextId context = comm_old.next_child_context();
  std::vector<Edge> edges;
  check_together(comm_old,
                 [&] { edges = checked_edges(comm_old.size(), sources, degrees, destinations, weights); });
  EdgeList in;
  EdgeList out;
  for (const Edge& edge : deliver(comm_old, edges)) {
    if (edge.destination == comm_old.rank()) {
      in.add(edge.source, edge.weight);
    }
    if (edge.source == comm_old.rank()) {
      out.add(edge.destination, edge.weight);
    }
  }
  const auto graph = make_ref<DistributedGraph>(std::move(in), std::move(out), !is_unweighted(weights));
  comm_dist_graph = publish_graph(comm_old, context, graph, info);
}

void dist_graph_create_adjacent(Comm& comm_old, int /*indegree*/, std::span<const int> sources,
                                const int* sourceweights, int /*outdegree*/,
                                std::span<const int> destinations, const int* destweights, const Info* info,
                                bool /*reorder*/, HandleOf<Comm>& comm_dist_graph) {
  require_intra(comm_old, "comm_old");
  const ContextId context = comm_old.next_child_context();
  require_ranks_or_null(sources, comm_old.size(), "sources");
  require_ranks_or_null(destinations, comm_old.size(), "destinations");
  const bool is_weighted = !is_unweighted(sourceweights) || !is_unweighted(destweights);
  EdgeList in = checked_neighbours(sources, is_weighted, sourceweights, "sourceweights");
  EdgeList out = checked_neighbours(destinations, is_weighted, destweights, "destweights");
  const auto graph = make_ref<DistributedGraph>(std::move(in), std::move(out), is_weighted);
  comm_dist_graph = publish_graph(comm_old, context, graph, info);
}

void dist_graph_neighbors_count(const Comm& comm, int& indegree, int& outdegree, bool& weighted) {
  const auto& graph = topology_of<DistributedGraph>(comm);
  indegree = static_cast<int>(graph.sources().size());
  outdegree = static_cast<int>(graph.destinations().size());
  weighted = graph.is_weighted;
}

void dist_graph_neighbors(const Comm& comm, int maxindegree, std::span<int> sources, int* sourceweights,
                          int maxoutdegree, std::span<int> destinations, int* destweights) {
  const auto& graph = topology_of<DistributedGraph>(comm);
  copy_what_fits(graph.sources(), sources);
  copy_what_fits(graph.destinations(), destinations);
  if (graph.is_weighted) {
    copy_weights(graph.source_weights, sourceweights, maxindegree, "sourceweights");
    copy_weights(graph.destination_weights, destweights, maxoutdegree, "destweights");
  }
}

}  // namespace ductile::mpi
