#pragma once

#include <array>

#include "datatype/buffer.hpp"
#include "mpi/window/engine/orders.hpp"
#include "mpi/window/engine/segment.hpp"

namespace ductile::mpi::rma {

/// One of the program's puts, gets or accumulations, with its arguments checked.
struct Transfer {
  /// `put`, `get`, `update` or `fetch_and_update`.
  Verb verb{};
  Update update;
  /// How many packed bytes of the target it covers.
  Bytes size = 0;
  /// The target's first byte if it has no layout, and otherwise the base of its elements.
  Displacement offset = 0;
  const datatype::Layout* layout = nullptr;
  datatype::Buffer source;
  datatype::Buffer result;

  bool is_copy() const { return verb == Verb::put || verb == Verb::get; }
  bool fetches() const { return verb == Verb::get || verb == Verb::fetch_and_update; }
  bool is_contiguous() const { return layout == nullptr && source.is_contiguous() && result.is_contiguous(); }

  /// How many bytes of the source go with that many of the target.
  Bytes incoming_size(Bytes covered) const {
    return verb == Verb::put ? covered : update.incoming_size(covered);
  }
};

/// Where a step is put together. The origin's and the target's side share it, under the endpoint's lock.
struct Workspace {
  /// The place of the step that begins `done` bytes into the transfer. It ends between two elements.
  Place plan_step(const Transfer& transfer, Bytes done, Bytes element_size);

  /// That of the latest update, which saves looking up its kernel each time.
  const Combiner& combiner_for(const Update& update) {
    if (combiner.update() != update) [[unlikely]] {
      combiner = Combiner(update);
    }
    return combiner;
  }

  Combiner combiner;
  std::vector<Runs> runs;
  // A page of these costs memory only once it is used.
  std::array<std::byte, order_limit> outgoing;
  std::array<std::byte, step_limit> fetched;
  std::array<std::byte, step_limit> staging;
};

}  // namespace ductile::mpi::rma
