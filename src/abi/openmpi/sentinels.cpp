// The common blocks that stand for constants in Fortran. Open MPI has them in its C library, where libraries
// with both languages look for them. gfortran aligns a common block for vector instructions.
#include "translation.hpp"

#pragma GCC visibility push(default)
extern "C" {
alignas(64) int mpi_fortran_bottom_;
alignas(64) int mpi_fortran_in_place_;
alignas(64) MPI_Status mpi_fortran_status_ignore_;
alignas(64) MPI_Status mpi_fortran_statuses_ignore_;
alignas(64) int mpi_fortran_errcodes_ignore_;
alignas(64) int mpi_fortran_unweighted_;
alignas(64) int mpi_fortran_weights_empty_;
alignas(64) int mpi_fortran_buffer_automatic_;
alignas(64) char mpi_fortran_argv_null_;
alignas(64) char mpi_fortran_argvs_null_;
}
#pragma GCC visibility pop
