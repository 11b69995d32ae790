#pragma once

// The calls on error handlers.

#include "mpi/errors/errhandler.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {

/// `Served` is the kind of object that the handler is for.
template <class Served>
void create_errhandler(ErrhandlerFunction function, HandleOf<Errhandler>& errhandler) {
  errhandler = publish(make_ref<Errhandler>(kind_of<Served>, std::move(function)));
}

void errhandler_free(HandleOf<Errhandler>& errhandler);

void set_errhandler(ErrorScope& scope, Errhandler& errhandler);
void get_errhandler(const ErrorScope& scope, HandleOf<Errhandler>& errhandler);
void call_errhandler(ErrorScope& scope, ErrorClass code);

}  // namespace ductile::mpi
