// The calls that make keyvals and keep attributes.
#pragma once

#include "mpi/attributes/attributes.hpp"

namespace ductile::mpi {

void comm_create_keyval(CopyFunction copy, DeleteFunction remove, int& keyval, void* extra_state);
void comm_free_keyval(int& keyval);
void type_create_keyval(CopyFunction copy, DeleteFunction remove, int& keyval, void* extra_state);
void type_free_keyval(int& keyval);
void win_create_keyval(CopyFunction copy, DeleteFunction remove, int& keyval, void* extra_state);
void win_free_keyval(int& keyval);

/// These fail unless the program has made the keyval for that kind of owner. The first also finds one that
/// the program has freed, while attributes still use it.
Keyval& find_keyval(int keyval, Kind owner);
Keyval& find_unfreed_keyval(int keyval, Kind owner);

/// The owner is a Comm, a Datatype or a Win.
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
