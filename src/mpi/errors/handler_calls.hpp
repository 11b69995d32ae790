#pragma once

// The calls on error handlers.

#include "mpi/errors/errhandler.hpp"

namespace ductile::mpi {

void comm_create_errhandler(ErrhandlerFunction function, HandleOf<Errhandler>& errhandler);
void session_create_errhandler(ErrhandlerFunction function, HandleOf<Errhandler>& errhandler);
void file_create_errhandler(ErrhandlerFunction function, HandleOf<Errhandler>& errhandler);
void win_create_errhandler(ErrhandlerFunction function, HandleOf<Errhandler>& errhandler);
void errhandler_free(HandleOf<Errhandler>& errhandler);

void set_errhandler(ErrorScope& scope, Errhandler& errhandler);
void get_errhandler(const ErrorScope& scope, HandleOf<Errhandler>& errhandler);
void call_errhandler(ErrorScope& scope, ErrorClass code);

}  // namespace ductile::mpi
