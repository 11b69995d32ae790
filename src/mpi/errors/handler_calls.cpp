#include "mpi/errors/handler_calls.hpp"

#include "base/current_call.hpp"
#include "mpi/errors/error_codes.hpp"
#include "mpi/errors/raise.hpp"

namespace ductile::mpi {

void errhandler_free(HandleOf<Errhandler>& errhandler) {
  retire(errhandler, "errhandler");
}

void set_errhandler(ErrorScope& scope, Errhandler& errhandler) {
  scope.set_errhandler(errhandler);
}

void get_errhandler(const ErrorScope& scope, HandleOf<Errhandler>& errhandler) {
  errhandler = publish(scope.errhandler());
}

void call_errhandler(ErrorScope& scope, ErrorClass code) {
  // Programs also pass numbers of their own, which they have never added.
  const std::string text = the_error_codes->text_of(code);
  invoke_errhandler(scope, code,
                    fmt::format("{}: {}", current_call, text.empty() ? "the program raised an error" : text));
}

}  // namespace ductile::mpi
