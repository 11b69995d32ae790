#pragma once

#include "mpi/file/access.hpp"
#include "mpi/file/payload.hpp"

namespace ductile::mpi::io {

/// One rank's access to a file, checked.
struct FileTransfer {
  explicit FileTransfer(const AccessArguments& arguments);

  Count etypes() const { return static_cast<Count>(payload.size() / view->etype_size()); }
  /// Says at which etype it starts.
  void place_at(Count etype) { position = view->checked_position(etype, payload.size()); }
  Status status() const { return {.bytes = static_cast<Count>(payload.size_done())}; }

  /// Carries it out without the other ranks. The caller holds no Access.
  void run_alone();

  Ref<File> file;
  Ref<const View> view;
  Direction direction;
  Payload payload;
  Bytes position = 0;
};

}  // namespace ductile::mpi::io
