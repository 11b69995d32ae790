#include "collective/blocking.hpp"

#include <vector>

#include "datatype/constructors.hpp"

namespace ductile::collective {
namespace {

Buffer buffer_of(std::span<const std::byte> bytes) {
  return {bytes.data(), bytes.size()};
}

RankBlocks equal_blocks(std::span<const std::byte> bytes, const Team& team) {
  return {bytes.data(), bytes.size() / team.peers().size()};
}

std::vector<Buffer> cut(std::span<const std::byte> bytes, std::span<const Bytes> sizes) {
  std::vector<Buffer> blocks;
  blocks.reserve(sizes.size());
  for (const Bytes size : sizes) {
    blocks.push_back(buffer_of(bytes.first(size)));
    bytes = bytes.subspan(size);
  }
  return blocks;
}

}  // namespace

Blocking Blocking::within_side() const {
  return {team_.side(), sequence_};
}

void Blocking::barrier() const {
  Schedule schedule(team_, sequence_.next());
  plan_barrier(schedule, team_);
  schedule.run();
}

void Blocking::last_barrier() const {
  Schedule schedule(team_, TagSequence::last);
  plan_barrier(schedule, team_);
  schedule.run();
}

void Blocking::broadcast(std::span<std::byte> bytes, Rank root) const {
  Schedule schedule(team_, sequence_.next());
  plan_broadcast(schedule, team_, buffer_of(bytes), root);
  schedule.run();
}

void Blocking::allgather(std::span<const std::byte> mine, std::span<std::byte> all) const {
  Schedule schedule(team_, sequence_.next());
  plan_allgather(schedule, team_, buffer_of(mine), equal_blocks(all, team_));
  schedule.run();
}

void Blocking::allgatherv(std::span<const std::byte> mine, std::span<std::byte> all,
                          std::span<const Bytes> sizes) const {
  Schedule schedule(team_, sequence_.next());
  plan_allgather(schedule, team_, buffer_of(mine), RankBlocks(cut(all, sizes)));
  schedule.run();
}

void Blocking::alltoall(std::span<const std::byte> outgoing, std::span<std::byte> incoming) const {
  Schedule schedule(team_, sequence_.next());
  plan_alltoall(schedule, team_, equal_blocks(outgoing, team_), equal_blocks(incoming, team_));
  schedule.run();
}

void Blocking::alltoallv(std::span<const std::byte> outgoing, std::span<const Bytes> outgoing_sizes,
                         std::span<std::byte> incoming, std::span<const Bytes> incoming_sizes) const {
  Schedule schedule(team_, sequence_.next());
  plan_alltoall(schedule, team_, RankBlocks(cut(outgoing, outgoing_sizes)),
                RankBlocks(cut(incoming, incoming_sizes)));
  schedule.run();
}

void Blocking::allreduce(std::span<std::byte> values, datatype::ElementType type,
                         datatype::ReduceOp operation) const {
  const datatype::LayoutRef layout = datatype::predefined(type);
  const Reduction reduction(datatype::find_kernel(operation, type), *layout, *layout, operation);
  // Only an intracommunicator can work in place.
  const std::vector<std::byte> input(values.begin(), values.end());
  Schedule schedule(team_, sequence_.next());
  plan_allreduce(schedule, team_, {input.data(), values.data(), reduction},
                 std::ssize(values) / layout->extent());
  schedule.run();
}

}  // namespace ductile::collective
