#include "mpi/window/engine/transfer.hpp"

#include "base/checked.hpp"
#include "datatype/cursor.hpp"

namespace ductile::mpi::rma {

TargetBytes StepBuffers::plan_step(const RmaTransfer& transfer, Bytes done, Bytes element_size) {
  const Bytes most = transfer.is_copy() && transfer.is_contiguous() ? bulk_limit : step_limit;
  const Bytes left = transfer.size - done;
  Bytes size = left <= most ? left : most - most % element_size;
  runs.clear();
  if (transfer.layout == nullptr) {
    runs.push_back({transfer.offset + static_cast<Displacement>(done), size});
    return {runs, size};
  }
  datatype::Cursor cursor(*transfer.layout, done);
  for (Bytes covered = 0; covered < size;) {
    const datatype::StridedBlocks blocks = cursor.next(size - covered);
    runs.push_back({transfer.offset + blocks.offset, blocks.size, blocks.count, blocks.stride});
    covered += blocks.total_size();
    if (runs.size() == runs_per_step) {
      size = round_up(covered, element_size);
    }
  }
  return {runs, size};
}

}  // namespace ductile::mpi::rma
