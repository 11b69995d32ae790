#pragma once

#include "base/function_ref.hpp"
#include "datatype/cursor.hpp"
#include "mpi/file/storage.hpp"
#include "mpi/file/stored_types.hpp"

namespace ductile::mpi::io {

/// The part of a file that a rank sees, as one stream of bytes. A *position* counts the bytes of that stream,
/// and an *offset* those of the file. Immutable.
class View final : public RefCounted {
 public:
  /// It checks the arguments, which are those of MPI_File_set_view.
  View(Displacement displacement, Datatype& etype, Datatype& filetype, const Representation& representation,
       bool is_writable);

  Displacement displacement() const { return displacement_; }
  Datatype& etype() const { return *etype_; }
  Datatype& filetype() const { return *filetype_; }
  const Representation& representation() const { return representation_; }

  Bytes etype_size() const { return etype_size_; }
  Displacement etype_extent() const { return etype_extent_; }

  /// The position of that etype. It fails unless `size` bytes from there on have offsets that a file can
  /// have.
  Bytes checked_position(Count etypes, Bytes size) const;

  /// The functions from here on take only positions that have been checked.
  Displacement offset_of(Bytes position) const;
  /// Covers the `size` bytes from `position` on, of which there is at least one.
  Extent extent_of(Bytes position, Bytes size) const;
  /// Whether each of those bytes lies after the one before it. A view that is only read may overlap itself.
  bool ascends(Bytes position, Bytes size) const;
  /// How many of those bytes lie before `offset`, if they ascend.
  Bytes size_before(Displacement offset, Bytes position, Bytes size) const;
  /// About how many separate runs that many bytes make.
  Bytes runs_in(Bytes size) const { return is_one_run_ ? 1 : size / mean_run_ + 1; }
  bool has_runs_shorter_than(Bytes size) const { return !is_one_run_ && mean_run_ < size; }

  /// The first etype that starts at or after the end of a file of that size.
  Count etypes_before(Displacement file_size) const;
  /// The offset of that etype.
  Displacement offset_of_etype(Count etypes) const;

  /// Visits the runs of those bytes in order, for as long as the visitor returns true.
  void for_each(Bytes position, Bytes size, FunctionRef<bool(const datatype::StridedBlocks&)> visit) const;

 private:
  Displacement displacement_;
  Ref<Datatype> etype_;
  Ref<Datatype> filetype_;
  const Representation& representation_;
  /// The filetype as it is stored.
  datatype::LayoutRef tile_;
  Bytes etype_size_ = 0;
  Displacement etype_extent_ = 0;
  bool tile_ascends_ = true;
  bool is_one_run_ = true;
  Bytes mean_run_ = 1;
};

}  // namespace ductile::mpi::io
