#pragma once

#include <vector>

#include "datatype/cursor.hpp"
#include "mpi/file/storage.hpp"

namespace ductile::mpi::io {

/// Up to this distance from one run to the next, copying what lies between them costs less than a system
/// call.
inline constexpr Bytes dense_pitch = 8 * kibibyte;

/// Memory that is kept for the next use, and is never cleared.
class ScratchMemory {
 public:
  /// At least `size` bytes, of which the first `kept` are as they were.
  std::byte* reserve(Bytes size, Bytes kept = 0);
  std::byte* data() const { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  Bytes capacity_ = 0;
};

/// Moves runs of a file to or from memory, and takes those that lie close together in one system call.
class Sieve {
 public:
  /// To write across a gap it reads the gap and writes it back, so every writer of the file must hold a lock.
  /// Without `may_span_gaps` it writes only the bytes that it is given, and joins the runs that touch.
  Sieve(const FileStorage& storage, Direction direction, bool may_span_gaps)
      : storage_(storage), direction_(direction), may_span_gaps_(may_span_gaps) {}

  /// The runs' bytes follow one another in `memory`, which must stay until `flush`.
  void add(datatype::StridedBlocks runs, std::byte* memory);
  void flush();

  /// A read stops at the first run that reaches beyond the file.
  bool has_met_end() const { return has_met_end_; }
  Bytes moved() const { return moved_; }

 private:
  struct PendingRuns {
    datatype::StridedBlocks runs;
    std::byte* memory;
  };

  bool has_room_for(Displacement offset, Bytes size) const;
  void move_run(Displacement offset, std::span<std::byte> memory);
  void add_exact_write(FileRun run);
  void flush_exact_writes();
  void flush_batch();
  void write_batch();
  void read_batch();

  const FileStorage& storage_;
  Direction direction_;
  bool may_span_gaps_;
  bool has_met_end_ = false;
  Bytes moved_ = 0;
  /// At most one of these two holds anything, so that runs are written in their order.
  std::vector<FileRun> exact_writes_;
  std::vector<PendingRuns> batch_;
  Extent spanned_;
  ScratchMemory image_;
};

}  // namespace ductile::mpi::io
