// The variables that stand for constants, under the names of MPICH. The standard ABI has the same.
#include "abi/fortran/addresses.hpp"

// Programs have their own definitions of these, and the loader picks one for the process. So they are
// exported, and reached through the loader's table. gfortran aligns a common block for vector instructions.
#pragma GCC visibility push(default)
extern "C" {

// The common blocks of mpif.h and the module mpi.
struct FirstCommonBlock {
  int bottom;
  int in_place;
  MPI_Status status_ignore;
};
struct SecondCommonBlock {
  MPI_Status statuses_ignore;
  int errcodes_ignore;
};
struct CharacterCommonBlock {
  char argvs_null;
  char argv_null;
};
alignas(64) FirstCommonBlock mpipriv1_;
alignas(64) SecondCommonBlock mpipriv2_;
alignas(64) CharacterCommonBlock mpiprivc_;
alignas(64) int common_unweighted asm("mpifcmb5_");
alignas(64) int common_weights_empty asm("mpifcmb9_");
alignas(64) int common_buffer_automatic asm("mpifcmba_");

// The variables of mpi_f08.
alignas(64) int f08_bottom asm("MPIR_F08_MPI_BOTTOM");
alignas(64) int f08_in_place asm("MPIR_F08_MPI_IN_PLACE");
alignas(64) MPI_Status f08_status_ignore asm("MPIR_F08_MPI_STATUS_IGNORE_OBJ");
alignas(64) MPI_Status f08_statuses_ignore asm("MPIR_F08_MPI_STATUSES_IGNORE_OBJ");
alignas(64) int f08_errcodes_ignore asm("__mpi_f08_link_constants_MOD_mpi_errcodes_ignore");
alignas(64) int f08_unweighted asm("__mpi_f08_link_constants_MOD_mpi_unweighted");
alignas(64) int f08_weights_empty asm("__mpi_f08_link_constants_MOD_mpi_weights_empty");
alignas(64) int f08_buffer_automatic asm("__mpi_f08_link_constants_MOD_mpi_buffer_automatic");
alignas(64) char f08_argv_null asm("__mpi_f08_link_constants_MOD_mpi_argv_null");
alignas(64) char f08_argvs_null asm("__mpi_f08_link_constants_MOD_mpi_argvs_null");
}
#pragma GCC visibility pop

namespace ductile::fortran {

constinit const Sentinels common_sentinels{
    &mpipriv1_.bottom,          &mpipriv1_.in_place,  &mpipriv1_.status_ignore, &mpipriv2_.statuses_ignore,
    &mpipriv2_.errcodes_ignore, &common_unweighted,   &common_weights_empty,    &common_buffer_automatic,
    &mpiprivc_.argv_null,       &mpiprivc_.argvs_null};

constinit const Sentinels f08_sentinels{
    &f08_bottom,     &f08_in_place,      &f08_status_ignore,    &f08_statuses_ignore, &f08_errcodes_ignore,
    &f08_unweighted, &f08_weights_empty, &f08_buffer_automatic, &f08_argv_null,       &f08_argvs_null};

}  // namespace ductile::fortran
