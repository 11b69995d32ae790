#include "abi/fortran/section.hpp"

#include <algorithm>
#include <cstring>

namespace ductile::fortran {

Section::Section(const ArrayDescriptor& descriptor)
    : start_(static_cast<std::byte*>(descriptor.address)), run_(descriptor.element_size) {
  for (int index = 0; index < descriptor.rank; ++index) {
    const ArrayDescriptor::Dimension& dimension = descriptor.dimensions[index];
    const Axis axis{dimension.upper_bound - dimension.lower_bound + 1,
                    dimension.stride * std::max(descriptor.span, descriptor.element_size)};
    // The array is empty, of assumed size, or not allocated.
    if (axis.length <= 0 || run_ == 0 || start_ == nullptr) {
      axis_count_ = 0;
      return;
    }
    if (axis.length == 1) {
      continue;
    }
    if (axis_count_ == 0 && axis.stride == run_) {
      run_ *= axis.length;
    } else if (axis_count_ > 0 &&
               axis.stride == axes_[axis_count_ - 1].stride * axes_[axis_count_ - 1].length) {
      axes_[axis_count_ - 1].length *= axis.length;
    } else {
      axes_[axis_count_++] = axis;
    }
  }
}

MPI_Count Section::size_of(int axes) const {
  return axes == 0 ? run_ : size_of(axes - 1) * axes_[axes - 1].length;
}

template <class Visit>
void Section::for_each_run(int axes, std::byte* start, Visit& visit) const {
  if (axes == 0) {
    visit(start);
    return;
  }
  const Axis& axis = axes_[axes - 1];
  for (MPI_Count index = 0; index < axis.length; ++index) {
    for_each_run(axes - 1, start + index * axis.stride, visit);
  }
}

void Section::copy_to(std::byte* copy) const {
  auto visit = [&](const std::byte* run) { copy = std::copy_n(run, run_, copy); };
  for_each_run(axis_count_, start_, visit);
}

void Section::copy_from(std::byte* copy) const {
  auto visit = [&](std::byte* run) {
    std::copy_n(copy, run_, run);
    copy += run_;
  };
  for_each_run(axis_count_, start_, visit);
}

MPI_Datatype Section::describe(MPI_Count count, MPI_Datatype item, MPI_Count extent) const {
  return describe_part(axis_count_, count, item, extent);
}

MPI_Datatype Section::describe_part(int axes, MPI_Count count, MPI_Datatype item, MPI_Count extent) const {
  MPI_Datatype described = MPI_DATATYPE_NULL;
  if (axes == 0) {
    PMPI_Type_contiguous_c(count, item, &described);
    return described;
  }
  const MPI_Count per_slice = size_of(axes - 1) / extent;
  const MPI_Count stride = axes_[axes - 1].stride;
  MPI_Datatype slice = describe_part(axes - 1, per_slice, item, extent);
  PMPI_Type_create_hvector_c(count / per_slice, 1, stride, slice, &described);
  PMPI_Type_free(&slice);
  if (count % per_slice == 0) {
    return described;
  }
  std::array parts{described, describe_part(axes - 1, count % per_slice, item, extent)};
  const std::array<MPI_Count, 2> lengths{1, 1};
  const std::array<MPI_Count, 2> displacements{0, count / per_slice * stride};
  PMPI_Type_create_struct_c(2, lengths.data(), displacements.data(), parts.data(), &described);
  for (MPI_Datatype& part : parts) {
    PMPI_Type_free(&part);
  }
  return described;
}

MPI_Count Section::period(MPI_Count bytes) const {
  const MPI_Count slice = size_of(axis_count_ - 1);
  return bytes % slice == 0 ? bytes / slice * axes_[axis_count_ - 1].stride : 0;
}

}  // namespace ductile::fortran
