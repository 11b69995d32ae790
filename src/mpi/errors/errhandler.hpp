#pragma once

#include <mutex>

#include "base/error.hpp"
#include "base/initial_errhandler.hpp"
#include "mpi/binding/callbacks.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

class Errhandler final : public Object {
 public:
  enum class Action { end_job, return_code, call_function };

  explicit Errhandler(Action action) : Object(Kind::errhandler), action_(action) {}
  Errhandler(Kind serves, ErrhandlerFunction function)
      : Object(Kind::errhandler),
        action_(Action::call_function),
        serves_(serves),
        function_(std::move(function)) {}

  Action action() const { return action_; }
  bool is_for_reinit() const {
    return handle() == constant::errors_reinit_sync || handle() == constant::errors_reinit_async;
  }
  /// The kind of object for which a function was made.
  Kind serves() const { return serves_; }
  ErrorClass call(Handle object, ErrorClass code) const { return function_(object, code); }

  /// Fails if the handler was made for another kind of object.
  void require_serves(Kind kind) const {
    if (action_ == Action::call_function && serves_ != kind) {
      fail(ErrorClass::errhandler, "errhandler is {:#x}, which was made for a {}, not for a {}",
           number(handle()), facts_of(serves_).noun, facts_of(kind).noun);
    }
  }

 private:
  Action action_;
  Kind serves_{};
  ErrhandlerFunction function_;
};

inline void add_predefined_errhandlers(ObjectTable& objects) {
  objects.add_predefined(constant::errors_are_fatal, *new Errhandler(Errhandler::Action::end_job));
  objects.add_predefined(constant::errors_abort, *new Errhandler(Errhandler::Action::end_job));
  objects.add_predefined(constant::errors_return, *new Errhandler(Errhandler::Action::return_code));
  objects.add_predefined(constant::errors_reinit_async, *new Errhandler(Errhandler::Action::end_job));
  objects.add_predefined(constant::errors_reinit_sync, *new Errhandler(Errhandler::Action::return_code));
}

inline Errhandler& initial_errhandler() {
  constexpr std::array handles{constant::errors_are_fatal, constant::errors_abort, constant::errors_return};
  return static_cast<Errhandler&>(*the_objects->find(handles[number(own_initial_errhandler())]));
}

/// An object that has an error handler.
class ErrorScope : public Object {
 public:
  ErrorScope(Kind kind, Ref<Errhandler> handler) : Object(kind), handler_(std::move(handler)) {}

  ErrorScope* error_scope() override { return this; }

  Ref<Errhandler> errhandler() const {
    const std::lock_guard lock(mutex_);
    return handler_;
  }

  void set_errhandler(Errhandler& handler) {
    handler.require_serves(kind());
    const std::lock_guard lock(mutex_);
    handler_ = Ref(&handler);
    is_chosen_ = true;
  }

  /// Whether the program has chosen the handler, rather than left the one that the object began with.
  bool has_chosen_errhandler() const {
    const std::lock_guard lock(mutex_);
    return is_chosen_;
  }

 private:
  mutable std::mutex mutex_;
  Ref<Errhandler> handler_;
  bool is_chosen_ = false;
};

/// Holds the error handler of MPI_FILE_NULL.
inline ProcessWide<ErrorScope> the_null_file;

/// An error that belongs to an object which is not among the call's arguments, such as a request's
/// communicator.
class ScopedError : public Error {
 public:
  ScopedError(const Error& error, Ref<ErrorScope> scope)
      : ScopedError(error, std::move(scope), error.error_class()) {}
  ScopedError(const Error& error, Ref<ErrorScope> scope, ErrorClass cause)
      : Error(error), scope_(std::move(scope)), cause_(cause) {}

  const Ref<ErrorScope>& scope() const { return scope_; }
  /// What the handler is told. For MPI_ERR_IN_STATUS that is the error of the request.
  ErrorClass cause() const { return cause_; }

 private:
  Ref<ErrorScope> scope_;
  ErrorClass cause_;
};

}  // namespace ductile::mpi
