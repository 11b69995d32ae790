#include "abi/fortran/callbacks.hpp"

#include <memory>

#include "abi/fortran/handles.hpp"

namespace ductile::fortran {
namespace {

struct RequestState {
  Procedure query;
  Procedure free;
  Procedure cancel;
  MPI_Aint* extra_state;
};

struct RepresentationState {
  Procedure read;
  Procedure write;
  Procedure extent;
  MPI_Aint extra_state;
};

template <class Count>
int convert(Procedure RepresentationState::*direction, void* userbuf, MPI_Datatype datatype, Count count,
            void* filebuf, MPI_Offset position, void* state) {
  auto& known = *static_cast<RepresentationState*>(state);
  int type = to_integer(datatype);
  int ierror = MPI_SUCCESS;
  // The user's buffer may be MPI_BOTTOM, so it cannot be passed as a variable.
  using Conversion = void (*)(void*, int*, Count*, void*, MPI_Offset*, MPI_Aint*, int*);
  const auto conversion = reinterpret_cast<Conversion>(known.*direction);
  conversion(userbuf, &type, &count, filebuf, &position, &known.extra_state, &ierror);
  return ierror;
}

}  // namespace

void* request_state(Procedure query, Procedure free, Procedure cancel, MPI_Aint* extra_state) {
  return new RequestState{query, free, cancel, extra_state};
}

int query_request(void* state, MPI_Status* status) {
  const auto& known = *static_cast<RequestState*>(state);
  return call_back(known.query, *known.extra_state, *status);
}

int free_request(void* state) {
  const std::unique_ptr<RequestState> known(static_cast<RequestState*>(state));
  return call_back(known->free, *known->extra_state);
}

int cancel_request(void* state, int is_complete) {
  const auto& known = *static_cast<RequestState*>(state);
  return call_back(known.cancel, *known.extra_state, is_complete);
}

// The state is never freed, since a data representation cannot be unregistered.
void* representation_state(Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state) {
  return new RepresentationState{read, write, extent, extra_state};
}

int extent_in_file(MPI_Datatype datatype, MPI_Aint* extent, void* state) {
  auto& known = *static_cast<RepresentationState*>(state);
  int type = to_integer(datatype);
  return call_back(known.extent, type, *extent, known.extra_state);
}

template <class Count>
int convert_for_reading(void* userbuf, MPI_Datatype datatype, Count count, void* filebuf, MPI_Offset position,
                        void* state) {
  return convert(&RepresentationState::read, userbuf, datatype, count, filebuf, position, state);
}

template <class Count>
int convert_for_writing(void* userbuf, MPI_Datatype datatype, Count count, void* filebuf, MPI_Offset position,
                        void* state) {
  return convert(&RepresentationState::write, userbuf, datatype, count, filebuf, position, state);
}

template int convert_for_reading(void*, MPI_Datatype, int, void*, MPI_Offset, void*);
template int convert_for_reading(void*, MPI_Datatype, MPI_Count, void*, MPI_Offset, void*);
template int convert_for_writing(void*, MPI_Datatype, int, void*, MPI_Offset, void*);
template int convert_for_writing(void*, MPI_Datatype, MPI_Count, void*, MPI_Offset, void*);

}  // namespace ductile::fortran
