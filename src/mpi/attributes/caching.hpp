// The calls that make keyvals and keep attributes.
#pragma once

#include "mpi/attributes/attributes.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {

/// These fail unless the program has made the keyval for that kind of owner. The first also finds one that
/// the program has freed, while attributes still use it.
Keyval& find_keyval(int keyval, Kind owner);
Keyval& find_unfreed_keyval(int keyval, Kind owner);

// The owner is a Comm, a Datatype or a Win.

template <class Owner>
void create_keyval(CopyFunction copy, DeleteFunction remove, int& keyval, void* extra_state) {
  const auto created = make_ref<Keyval>(kind_of<Owner>, std::move(copy), std::move(remove), extra_state);
  publish(created);
  keyval = created->as_int();
}

template <class Owner>
void free_keyval(int& keyval) {
  // Libraries free a keyval in its delete callback, which runs once for each attribute.
  if (Keyval& found = find_keyval(keyval, kind_of<Owner>); found.is_published()) {
    ObjectTable::retire(found);
  }
  keyval = constant::keyval_invalid;
}

template <class Owner>
void set_attr(Owner& owner, int keyval, void* value) {
  owner.attributes().set(owner, find_unfreed_keyval(keyval, owner.kind()), value);
}

template <class Owner>
void get_attr(Owner& owner, int keyval, void*& value, bool& flag) {
  std::optional<void*> found = owner.predefined_attribute(keyval);
  if (!found) {
    found = owner.attributes().get(find_keyval(keyval, owner.kind()));
  }
  flag = found.has_value();
  if (found) {
    value = *found;
  }
}

template <class Owner>
void delete_attr(Owner& owner, int keyval) {
  owner.attributes().remove(owner, find_keyval(keyval, owner.kind()));
}

}  // namespace ductile::mpi
