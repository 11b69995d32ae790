#include "abi/fortran/addresses.hpp"

namespace ductile::fortran {
namespace {

[[gnu::constructor]] void tell_c_of_ignored_statuses() {
  MPI_F_STATUS_IGNORE = reinterpret_cast<MPI_Fint*>(common_sentinels.status_ignore);
  MPI_F_STATUSES_IGNORE = reinterpret_cast<MPI_Fint*>(common_sentinels.statuses_ignore);
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(f08_sentinels.status_ignore);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(f08_sentinels.statuses_ignore);
}

template <class Variable>
bool is_sentinel(const void* address, Variable* Sentinels::*which) {
  return address == common_sentinels.*which || address == f08_sentinels.*which;
}

}  // namespace

bool is_in_place(const void* address) {
  return is_sentinel(address, &Sentinels::in_place);
}

bool is_no_arguments(const char* address) {
  return is_sentinel(address, &Sentinels::argv_null) || is_sentinel(address, &Sentinels::argvs_null);
}

void* buffer(void* address) {
  if (is_in_place(address)) {
    return MPI_IN_PLACE;
  }
  if (is_sentinel(address, &Sentinels::bottom)) {
    return MPI_BOTTOM;
  }
  return is_sentinel(address, &Sentinels::buffer_automatic) ? MPI_BUFFER_AUTOMATIC : address;
}

// In C the two constants are equal, and programs that mix them up work.
MPI_Status* status(MPI_Status* address) {
  const bool is_ignored =
      is_sentinel(address, &Sentinels::status_ignore) || is_sentinel(address, &Sentinels::statuses_ignore);
  return is_ignored ? MPI_STATUS_IGNORE : address;
}

int* weights(int* address) {
  if (is_sentinel(address, &Sentinels::unweighted)) {
    return MPI_UNWEIGHTED;
  }
  return is_sentinel(address, &Sentinels::weights_empty) ? MPI_WEIGHTS_EMPTY : address;
}

int* error_codes(int* address) {
  return is_sentinel(address, &Sentinels::errcodes_ignore) ? MPI_ERRCODES_IGNORE : address;
}

DetachedBuffer::~DetachedBuffer() {
  if (target_ != nullptr) {
    *target_ = address_ == MPI_BUFFER_AUTOMATIC ? f08_sentinels.buffer_automatic : address_;
  }
}

}  // namespace ductile::fortran
