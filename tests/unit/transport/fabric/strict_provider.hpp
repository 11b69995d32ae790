#pragma once

#include <rdma/fi_domain.h>

#include "transport/fabric/library.hpp"

namespace ductile::transport::fabric {

/// While it lasts, a provider that runs here makes the demands of those that do not, and the test fails
/// unless they are met:
///
///   efa   every buffer has a descriptor; keys and addresses are the provider's; a table serves one endpoint;
///         completions come in any order
///   cxi   a region is bound to its endpoint and enabled before it has a key, and closed before that endpoint
///   opx   the provider scribbles on a request's context, and has nothing to sleep on
class StrictProvider : Pinned {
 public:
  StrictProvider(const Library& library, fi_info& offer);
  ~StrictProvider();

 private:
  fi_ops_fabric* table_;
};

}  // namespace ductile::transport::fabric
