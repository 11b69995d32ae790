#pragma once

#include <cstddef>

#include "base/error_class.hpp"
#include "base/ids.hpp"
#include "mpi/constants.hpp"

namespace ductile::mpi {

/// The default values make MPI's empty status.
struct Status {
  Rank source = constant::any_source;
  Tag tag = constant::any_tag;
  Count bytes = 0;
  ErrorClass error = ErrorClass::success;
  bool cancelled = false;
};

/// Where the program wants one status or an array of them, in its ABI's layout.
class StatusSink {
 public:
  using Store = void (*)(void* statuses, std::size_t index, const Status& status, bool with_error);

  /// `statuses` is null where the program ignores them.
  StatusSink(void* statuses, Store store) : statuses_(statuses), store_(store) {}

  /// Leaves the error field alone, as every call must that returns one status.
  void set(const Status& status) const { put(0, status, false); }
  void set_with_error(std::size_t index, const Status& status) const { put(index, status, true); }

 private:
  void put(std::size_t index, const Status& status, bool with_error) const {
    if (statuses_ != nullptr) {
      store_(statuses_, index, status, with_error);
    }
  }

  void* statuses_;
  Store store_;
};

}  // namespace ductile::mpi
