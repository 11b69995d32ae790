#pragma once

#include <array>

#include "abi/fortran/array_descriptor.hpp"

namespace ductile::fortran {

/// Where the bytes of an array section lie: in runs without gaps, repeated along axes. MPI treats it as the
/// buffer that those runs would make up.
class Section {
 public:
  explicit Section(const ArrayDescriptor& descriptor);

  bool is_contiguous() const { return axis_count_ == 0; }
  void* start() const { return start_; }
  MPI_Count size() const { return size_of(axis_count_); }

  void copy_to(std::byte* copy) const;
  void copy_from(std::byte* copy) const;

  /// Whether items that lie that far apart all fit into runs.
  bool fits(MPI_Count extent) const { return run_ % extent == 0; }

  /// A new datatype for the first `count` items, which must fit and be there.
  MPI_Datatype describe(MPI_Count count, MPI_Datatype item, MPI_Count extent) const;

  /// How far each piece of that many bytes lies from the one before it, or 0 if they differ in shape.
  MPI_Count period(MPI_Count bytes) const;

 private:
  struct Axis {
    MPI_Count length;
    MPI_Count stride;
  };

  /// The bytes in a part that spans the first `axes`.
  MPI_Count size_of(int axes) const;
  MPI_Datatype describe_part(int axes, MPI_Count count, MPI_Datatype item, MPI_Count extent) const;
  template <class Visit>
  void for_each_run(int axes, std::byte* start, Visit& visit) const;

  std::byte* start_;
  MPI_Count run_;
  int axis_count_ = 0;
  /// The innermost first.
  std::array<Axis, ArrayDescriptor::max_rank> axes_;
};

}  // namespace ductile::fortran
