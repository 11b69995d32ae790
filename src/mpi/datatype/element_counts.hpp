#pragma once

// A status holds a number of bytes. These calls see it as a number of elements of some datatype.

#include "mpi/binding/status.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

inline void get_count(const Status& status, const Datatype& type, Count& count) {
  const auto size = static_cast<Count>(type.layout().size());
  if (status.bytes == 0) {
    count = 0;
  } else if (status.bytes < 0 || size == 0 || status.bytes % size != 0) {
    count = constant::undefined;
  } else {
    count = status.bytes / size;
  }
}

inline void get_elements(const Status& status, const Datatype& type, Count& count) {
  // A status that no call has set may hold anything.
  const auto elements = status.bytes < 0
                            ? std::nullopt
                            : type.layout().signature().elements_in(static_cast<Bytes>(status.bytes));
  count = elements.value_or(constant::undefined);
}

inline void status_set_elements(Status& status, const Datatype& type, Count count) {
  if (count < 0) {
    fail(ErrorClass::count, "count is {}, and must not be negative", count);
  }
  status.bytes = static_cast<Count>(type.layout().signature().size_of(count));
}

}  // namespace ductile::mpi
