#pragma once

// The calls on error handlers.

#include "base/current_call.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/errors/error_codes.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {

/// `Served` is the kind of object that the handler is for.
template <class Served>
void create_errhandler(ErrhandlerFunction function, HandleOf<Errhandler>& errhandler) {
  errhandler = publish(make_ref<Errhandler>(kind_of<Served>, std::move(function)));
}

inline void errhandler_free(HandleOf<Errhandler>& errhandler) {
  retire(errhandler, "errhandler");
}

inline void set_errhandler(ErrorScope& scope, Errhandler& errhandler) {
  scope.set_errhandler(errhandler);
}

inline void get_errhandler(const ErrorScope& scope, HandleOf<Errhandler>& errhandler) {
  errhandler = publish(scope.errhandler());
}

inline void call_errhandler(ErrorScope& scope, ErrorClass code) {
  // Programs also pass numbers of their own, which they have never added.
  const std::string text = the_error_codes->text_of(code);
  invoke_errhandler(scope, code,
                    fmt::format("{}: {}", current_call, text.empty() ? "the program raised an error" : text));
}

}  // namespace ductile::mpi
