#include "mpi/comm/gathered_values.hpp"

#include "base/error_of.hpp"

namespace ductile::mpi {
namespace {

void require_no_error(std::span<const ErrorClass> outcomes, const char* whose) {
  for (std::size_t rank = 0; rank < outcomes.size(); ++rank) {
    if (outcomes[rank] != ErrorClass::success) {
      fail(outcomes[rank], "{} {} has passed a wrong argument", whose, rank);
    }
  }
}

}  // namespace

void check_together(Comm& comm, FunctionRef<void()> check) {
  const std::optional<Error> error = error_of(check);
  const GatheredValues outcomes(comm, error ? error->error_class() : ErrorClass::success);
  if (error) {
    throw Error(*error);
  }
  require_no_error(outcomes.local, "rank");
  require_no_error(outcomes.remote, "remote rank");
}

}  // namespace ductile::mpi
