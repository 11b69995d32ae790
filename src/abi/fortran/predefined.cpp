// The procedures that exist only in Fortran.
#include "abi/fortran/callbacks.hpp"

#pragma GCC visibility push(default)
extern "C" {

void mpi_null_copy_fn_(int* /*object*/, int* /*keyval*/, void* /*extra_state*/, void* /*value*/,
                       void* /*copy*/, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}

void mpi_dup_fn_(int* /*object*/, int* /*keyval*/, int* /*extra_state*/, const int* value, int* copy,
                 int* flag, int* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void mpi_comm_dup_fn_(int* /*object*/, int* /*keyval*/, MPI_Aint* /*extra_state*/, const MPI_Aint* value,
                      MPI_Aint* copy, int* flag, int* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void mpi_null_delete_fn_(int* /*object*/, int* /*keyval*/, void* /*value*/, void* /*extra_state*/,
                         int* ierror) {
  *ierror = MPI_SUCCESS;
}

// These are known by their addresses, and never called.
void mpi_conversion_fn_null_() {}
void mpi_conversion_fn_null_c_() {}

void mpix_reinit_fn_null_(void* /*data*/) {}

// The call itself makes the compiler store and load the variable.
void mpi_f_sync_reg_(void* /*buf*/) {}

#define DUCTILE_ALIAS(name, original) [[gnu::alias(#original)]] decltype(original) name

DUCTILE_ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
DUCTILE_ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
DUCTILE_ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);
DUCTILE_ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
DUCTILE_ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);
DUCTILE_ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
DUCTILE_ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
DUCTILE_ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);
DUCTILE_ALIAS(pmpi_f_sync_reg_, mpi_f_sync_reg_);
DUCTILE_ALIAS(mpi_f_sync_reg_f08ts_, mpi_f_sync_reg_);
DUCTILE_ALIAS(pmpi_f_sync_reg_f08ts_, mpi_f_sync_reg_);

#ifndef MPI_ABI_VERSION
// In the peers' mpi_f08 the callbacks belong to a module.
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_comm_null_copy_fn, mpi_null_copy_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_type_null_copy_fn, mpi_null_copy_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_win_null_copy_fn, mpi_null_copy_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_comm_dup_fn, mpi_comm_dup_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_type_dup_fn, mpi_comm_dup_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_win_dup_fn, mpi_comm_dup_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_comm_null_delete_fn, mpi_null_delete_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_type_null_delete_fn, mpi_null_delete_fn_);
DUCTILE_ALIAS(__mpi_f08_callbacks_MOD_mpi_win_null_delete_fn, mpi_null_delete_fn_);
DUCTILE_ALIAS(pmpir_f_sync_reg_f08ts_, mpi_f_sync_reg_);
DUCTILE_ALIAS(mpi_f_sync_reg_f08_, mpi_f_sync_reg_);
DUCTILE_ALIAS(pmpi_f_sync_reg_f08_, mpi_f_sync_reg_);
#endif

void f08_conversion_fn_null() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");
void f08_conversion_fn_null() {}
void f08_conversion_fn_null_c() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");
void f08_conversion_fn_null_c() {}
}
#pragma GCC visibility pop

namespace ductile::fortran {

bool is_null_conversion(Procedure procedure) {
  return procedure == mpi_conversion_fn_null_ || procedure == mpi_conversion_fn_null_c_ ||
         procedure == f08_conversion_fn_null || procedure == f08_conversion_fn_null_c;
}

}  // namespace ductile::fortran
