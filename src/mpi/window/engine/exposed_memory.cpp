#include "mpi/window/engine/exposed_memory.hpp"

#include "datatype/strided_copy.hpp"

namespace ductile::mpi::rma {

bool ExposedMemory::holds(const TargetBytes& place) const {
  if (attached != nullptr) {
    return attached->hold(place.runs);
  }
  return std::ranges::all_of(place.runs, [this](const Runs& runs) { return runs.lie_within(size); });
}

void ExposedMemory::read(const TargetBytes& place, std::byte* packed) const {
  for (const Runs& runs : place.runs) {
    datatype::copy_strided(packed, static_cast<Displacement>(runs.size), at(runs.offset), runs.stride,
                           runs.size, runs.count);
    packed += runs.total_size();
  }
}

void ExposedMemory::write(const TargetBytes& place, const std::byte* packed) const {
  for (const Runs& runs : place.runs) {
    datatype::copy_strided(at(runs.offset), runs.stride, packed, static_cast<Displacement>(runs.size),
                           runs.size, runs.count);
    packed += runs.total_size();
  }
}

bool ExposedMemory::try_update(Rank rank, const Accumulator& accumulator, const TargetBytes& place,
                               UpdateOperands operands, std::byte* staging) const {
  if (place.is_contiguous()) {
    return try_update(rank, accumulator, place.runs.front().offset, place.size, operands);
  }
  const TargetLocks::GuardAttempt guard(*locks, rank);
  if (!guard) {
    return false;
  }
  read(place, staging);
  update_packed(accumulator, staging, place.size, operands);
  if (accumulator.update().operation != datatype::ReduceOp::no_op) {
    write(place, staging);
  }
  return true;
}

}  // namespace ductile::mpi::rma
