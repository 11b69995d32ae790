#include "mpi/errors/raise.hpp"

#include <pthread.h>

#include <map>

#include "messaging/failures.hpp"
#include "mpi/binding/rollback.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/job/process.hpp"

namespace ductile::mpi {
namespace {

struct ThreadErrors {
  ErrorClass noted = ErrorClass::success;
  ErrorClass noted_cause = ErrorClass::success;
  /// The scope is held here, and not on the stack, while its handler runs, since a handler may longjmp.
  Ref<ErrorScope> noted_scope;
  std::map<ErrorClass, std::string> messages;
};

/// This uses a pthread key, because a thread_local object is destroyed before exit handlers call MPI.
ThreadErrors& thread_errors() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    ::pthread_key_create(&created, [](void* errors) { delete static_cast<ThreadErrors*>(errors); });
    return created;
  }();
  if (::pthread_getspecific(key) == nullptr) {
    ::pthread_setspecific(key, new ThreadErrors);
  }
  return *static_cast<ThreadErrors*>(::pthread_getspecific(key));
}

/// MPI gives an error that belongs to no object to MPI_COMM_SELF. Before MPI 4 it went to MPI_COMM_WORLD, and
/// many programs set a handler only there.
ErrorScope* default_scope() {
  auto* self = static_cast<ErrorScope*>(the_objects->find(constant::comm_self));
  auto* world = static_cast<ErrorScope*>(the_objects->find(constant::comm_world));
  return self != nullptr && self->has_chosen_errhandler() ? self : world;
}

ErrorScope* scope_of(Handle source, Object* object) {
  if (source == constant::file_null) {
    return &*the_null_file;
  }
  ErrorScope* scope = object != nullptr && object->is_published() ? object->error_scope() : nullptr;
  return scope != nullptr ? scope : default_scope();
}

[[noreturn]] void end_job(ErrorClass code, const std::string& message) {
  const char* name = constant::name_of_error_class(number(code));
  abort_job(1, name != nullptr ? fmt::format("{} ({})", message, name)
                               : fmt::format("{} (error code {})", message, number(code)));
}

bool tells_of_stall(const std::string& message) {
  return message.find(messaging::error_for(messaging::FailureCause::stalled).what()) != std::string::npos;
}

ErrorClass invoke(const Errhandler& handler, Handle object, ErrorClass code, const std::string& message) {
  // A program for Reinit need not check for errors, since a rollback follows them. None follows a stall.
  if (handler.action() == Errhandler::Action::end_job ||
      (handler.is_for_reinit() && tells_of_stall(message))) {
    end_job(code, message);
  }
  return handler.action() == Errhandler::Action::call_function ? handler.call(object, code) : code;
}

}  // namespace

void note_error(const char* call, const Error& error) {
  ThreadErrors& errors = thread_errors();
  const auto* scoped = dynamic_cast<const ScopedError*>(&error);
  errors.noted = error.error_class();
  errors.noted_scope = scoped != nullptr ? scoped->scope() : nullptr;
  errors.noted_cause = scoped != nullptr ? scoped->cause() : errors.noted;
  errors.messages[errors.noted_cause] = errors.messages[errors.noted] =
      fmt::format("{}: {}", call, error.what());
}

void note_out_of_memory(const char* call) {
  note_error(call, Error(ErrorClass::no_mem, "out of memory"));
}

ErrorClass raise_noted(Handle source) {
  ThreadErrors& errors = thread_errors();
  const ErrorClass code = errors.noted;
  if (the_rollback->has_failure()) {
    // Any error may now come from data that the failure has spoilt, so none goes to a handler.
    errors.noted_scope = nullptr;
    the_rollback->roll_back_if_due();
    return code;
  }
  ErrorScope* noted_scope = errors.noted_scope.get();
  const std::string& message = errors.messages[code];
  Object* object = the_objects->find(source);
  if (noted_scope == nullptr && object != nullptr && object->kind() == Kind::errhandler) {
    const auto& handler = static_cast<Errhandler&>(*object);
    return invoke(handler, facts_of(handler.serves()).null, code, message);
  }
  ErrorScope* scope = noted_scope != nullptr ? noted_scope : scope_of(source, object);
  if (scope == nullptr) {
    return invoke(initial_errhandler(), Handle{}, code, message);
  }
  const ErrorClass given = errors.noted_cause;
  const ErrorClass left = invoke_errhandler(*scope, given, message);
  errors.noted_scope = nullptr;
  return left != given ? left : code;
}

ErrorClass invoke_errhandler(ErrorScope& scope, ErrorClass code, const std::string& message) {
  const Handle object = scope.handle() != Handle{} ? scope.handle() : facts_of(scope.kind()).null;
  return invoke(*scope.errhandler(), object, code, message);
}

std::string latest_message(ErrorClass code) {
  const auto& messages = thread_errors().messages;
  const auto found = messages.find(code);
  return found != messages.end() ? found->second : std::string();
}

}  // namespace ductile::mpi
