#pragma once

#include "collective/schedule/reduction.hpp"
#include "mpi/collective/op.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

/// An operation as it applies to one datatype. A schedule that is planned with it does not need it any more.
class BoundOp : Pinned {
 public:
  /// Fails if the operation does not fit the datatype.
  BoundOp(const Op& op, Datatype& type)
      : reduction_(op.operation() ? bind_kernel(op, type) : bind_function(op, type)) {}

  const collective::Reduction& reduction() const { return reduction_; }

 private:
  collective::Reduction bind_kernel(const Op& op, const Datatype& type);
  collective::Reduction bind_function(const Op& op, Datatype& type);

  /// The function, or the layout of a derived datatype's elements.
  Ref<const RefCounted> made_;
  collective::Reduction reduction_;
};

}  // namespace ductile::mpi
