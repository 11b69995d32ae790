// In Open MPI's ABI all three interfaces share the variables that stand for constants. The C library has
// them.
#include "abi/fortran/addresses.hpp"

#pragma GCC visibility push(default)
extern "C" {
extern int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_errcodes_ignore_, mpi_fortran_unweighted_,
    mpi_fortran_weights_empty_, mpi_fortran_buffer_automatic_;
extern MPI_Status mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
extern char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
}
#pragma GCC visibility pop

namespace ductile::fortran {
namespace {

constexpr Sentinels shared_sentinels{&mpi_fortran_bottom_,          &mpi_fortran_in_place_,
                                     &mpi_fortran_status_ignore_,   &mpi_fortran_statuses_ignore_,
                                     &mpi_fortran_errcodes_ignore_, &mpi_fortran_unweighted_,
                                     &mpi_fortran_weights_empty_,   &mpi_fortran_buffer_automatic_,
                                     &mpi_fortran_argv_null_,       &mpi_fortran_argvs_null_};

}  // namespace

constinit const Sentinels common_sentinels = shared_sentinels;
constinit const Sentinels f08_sentinels = shared_sentinels;

}  // namespace ductile::fortran
