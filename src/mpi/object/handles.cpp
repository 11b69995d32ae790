#include "mpi/object/handles.hpp"

#include "base/error.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

void fail_bad_handle(Kind kind, Handle handle, std::string_view argument) {
  const KindFacts facts = facts_of(kind);
  if (kind == Kind::comm && (handle == constant::comm_world || handle == constant::comm_self)) {
    fail(facts.error_class, "{} is {}, which exists only between MPI_Init and MPI_Finalize", argument,
         constant::name_of(handle));
  }
  if (const char* name = constant::name_of(handle)) {
    fail(facts.error_class, "{} is {}, which is no {}", argument, name, facts.noun);
  }
  fail(facts.error_class, "{} is {:#x}, which is no {}, or one that has been freed", argument,
       number(handle) & ~foreign_handle_mark, facts.noun);
}

Object& resolve_indirectly(Kind kind, Handle handle, const char* argument) {
  Object* object = the_objects->find(handle);
  Object* meant = object != nullptr && object->is_published() ? object->meaning_for_caller() : nullptr;
  if (meant == nullptr || meant->kind() != kind) {
    fail_bad_handle(kind, handle, argument);
  }
  return *meant;
}

void require_not_predefined(const Object& object, const char* argument) {
  if (object.is_predefined()) {
    fail(facts_of(object.kind()).error_class, "{} is {}, which is predefined", argument,
         constant::name_of(object.handle()));
  }
}

}  // namespace ductile::mpi
