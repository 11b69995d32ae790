#pragma once

#include <optional>

#include "datatype/element_walk.hpp"
#include "mpi/file/sieve.hpp"
#include "mpi/file/stored_types.hpp"

namespace ductile::mpi::io {

/// The program's buffer, as the stream of the bytes that it has in the file. The stream is taken in order, in
/// pieces that may end within an element, and only the piece in hand needs memory.
class Payload : Pinned {
 public:
  /// It checks the arguments. A registered representation's functions get the datatype's handle, so with such
  /// a one the payload must not outlive the call.
  Payload(const void* address, Count count, const Datatype& type, const Representation& representation);

  /// Its size in the file.
  Bytes size() const { return size_; }
  /// Whether its pieces are the program's own memory.
  bool is_direct() const { return !walk_ && buffer_.is_contiguous(); }
  /// How much of the buffer has been taken or filled, as a status counts it.
  Bytes size_done() const { return done_; }

  /// To write: the next bytes. They stay until the next call.
  std::span<std::byte> take(Bytes size);

  /// To read: a place for the next bytes, and how many have come there.
  std::span<std::byte> room(Bytes size);
  void fill(Bytes size);

 private:
  /// The elements that are converted in one step.
  struct Batch {
    Count elements = 0;
    Bytes native_size = 0;
    Bytes stored_size = 0;
  };

  /// The next elements that fit in `limit` stored bytes, with their runs in `runs_`.
  Batch next_batch(Bytes limit);
  void convert(Direction direction, const Batch& batch, std::byte* stored);
  void convert_external32(Direction direction, const Batch& batch, std::byte* stored);
  void keep_rest(Bytes used);

  void* address_;
  HandleOf<Datatype> type_;
  datatype::Buffer buffer_;
  datatype::LayoutRef layout_;
  const Representation& representation_;
  Bytes size_;
  Bytes done_ = 0;
  ScratchMemory staging_;

  // The rest serves conversion.
  std::optional<datatype::ElementWalk> walk_;
  ElementSizes sizes_;
  Count elements_done_ = 0;
  /// The bytes at the start of `staging_` that are in use, and how many of them the caller has been given.
  Bytes staged_ = 0;
  Bytes given_ = 0;
  std::vector<datatype::Elements> runs_;
  ScratchMemory packed_;
};

}  // namespace ductile::mpi::io
