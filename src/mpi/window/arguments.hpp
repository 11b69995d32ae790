#pragma once

// From the arguments of a put, get or accumulation to a checked transfer.

#include "mpi/collective/op.hpp"
#include "mpi/datatype/datatype.hpp"
#include "mpi/window/win.hpp"

namespace ductile::mpi {

/// A buffer of the caller's.
struct OriginBuffer {
  const void* address;
  Count count;
  const Datatype& type;
};

struct TargetBuffer {
  Rank rank;
  Count displacement;
  Count count;
  const Datatype& type;
};

// These check all that does not depend on the window. They are not inlined, which keeps the code of
// fast_path.hpp small.

[[gnu::noinline]] rma::RmaTransfer checked_put(const OriginBuffer& origin, const TargetBuffer& target);
[[gnu::noinline]] rma::RmaTransfer checked_get(const OriginBuffer& origin, const TargetBuffer& target);
[[gnu::noinline]] rma::RmaTransfer checked_accumulation(const OriginBuffer& origin,
                                                        const TargetBuffer& target, const Op& op);
/// With MPI_NO_OP it does not look at the origin.
[[gnu::noinline]] rma::RmaTransfer checked_fetch(const OriginBuffer& origin, const OriginBuffer& result,
                                                 const TargetBuffer& target, const Op& op);

/// Sets where a transfer that has data goes. Only the target can check a dynamic window.
void locate(rma::RmaTransfer& transfer, const Win& win, const TargetBuffer& target);

/// For the two calls that work on one element.
void require_one_element(const Datatype& type);
void require_comparable(const Datatype& type);

inline bool is_comparable(datatype::ElementType element) {
  return element <= datatype::ElementType::logical128;
}

}  // namespace ductile::mpi
