#pragma once

#include <array>

#include "base/checked.hpp"
#include "datatype/buffer.hpp"
#include "datatype/cursor.hpp"
#include "mpi/window/engine/exposed_memory.hpp"
#include "mpi/window/engine/protocol.hpp"

namespace ductile::mpi::rma {

/// One of the program's puts, gets or accumulations, with its arguments checked.
struct RmaTransfer {
  /// `put`, `get`, `update` or `fetch_and_update`.
  Opcode opcode{};
  Update update;
  /// How many packed bytes of the target it covers.
  Bytes size = 0;
  /// The target's first byte if it has no layout, and otherwise the base of its elements.
  Displacement offset = 0;
  const datatype::Layout* layout = nullptr;
  datatype::Buffer source;
  datatype::Buffer result;

  bool is_copy() const { return opcode == Opcode::put || opcode == Opcode::get; }
  bool fetches() const { return opcode == Opcode::get || opcode == Opcode::fetch_and_update; }
  bool is_contiguous() const { return layout == nullptr && source.is_contiguous() && result.is_contiguous(); }

  /// How many bytes of the source go with that many of the target.
  Bytes incoming_size(Bytes covered) const {
    return opcode == Opcode::put ? covered : update.incoming_size(covered);
  }
};

/// Where a step is put together. The origin's and the target's side share it, under the endpoint's lock.
struct StepBuffers {
  /// The target's bytes in the step that begins `done` bytes into the transfer. It ends between two elements.
  TargetBytes plan_step(const RmaTransfer& transfer, Bytes done, Bytes element_size) {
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

  /// The accumulator of the latest update is kept, which saves looking up its kernel each time.
  const Accumulator& accumulator_for(const Update& update) {
    if (accumulator.update() != update) [[unlikely]] {
      accumulator = Accumulator(update);
    }
    return accumulator;
  }

  Accumulator accumulator;
  std::vector<Runs> runs;
  // A page of these costs memory only once it is used.
  std::array<std::byte, command_limit> outgoing;
  std::array<std::byte, step_limit> fetched;
  std::array<std::byte, step_limit> staging;
};

}  // namespace ductile::mpi::rma
