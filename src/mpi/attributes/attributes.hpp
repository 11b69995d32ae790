#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "mpi/binding/callbacks.hpp"
#include "mpi/object/object.hpp"

namespace ductile::mpi {

class Keyval final : public Object {
 public:
  Keyval(Kind for_kind, CopyFunction copy, DeleteFunction remove, void* state)
      : Object(Kind::keyval),
        serves(for_kind),
        on_copy(std::move(copy)),
        on_delete(std::move(remove)),
        extra_state(state) {}

  /// The program knows a keyval as an int.
  int as_int() const { return static_cast<int>(number(handle())); }

  const Kind serves;
  const CopyFunction on_copy;
  const DeleteFunction on_delete;
  void* const extra_state;
};

/// The attributes of a communicator, datatype or window. Any thread may use them. The functions that take the
/// owner call the program's callbacks with its handle, and fail if one of those does.
class Attributes {
 public:
  std::optional<void*> get(const Keyval& keyval) const {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.keyval.get() == &keyval) {
        return entry.value;
      }
    }
    return std::nullopt;
  }

  void set(const Object& owner, Keyval& keyval, void* value) {
    Entry entry{Ref(&keyval), value};
    remove(owner, keyval);
    put(std::move(entry));
  }

  void remove(const Object& owner, const Keyval& keyval) {
    const Ref<const Keyval> kept(&keyval);
    const auto value = get(keyval);
    if (value && keyval.on_delete) {
      check_callback(keyval.on_delete(owner.handle(), keyval.as_int(), *value, keyval.extra_state),
                     "attribute delete function");
    }
    erase(keyval);
  }

  /// Deletes them all, the newest first, as the owner is freed.
  void remove_all(const Object& owner) {
    // A callback may set or delete other attributes.
    while (const auto entry = newest()) {
      remove(owner, *entry->keyval);
    }
  }

  /// The same, where the owner goes whatever the callbacks return.
  void remove_all_regardless(const Object& owner) {
    while (const auto entry = newest()) {
      try {
        remove(owner, *entry->keyval);
      } catch (const Error&) {
        erase(*entry->keyval);
      }
    }
  }

  /// Gives a duplicate of the owner what the copy callbacks say.
  void copy_to(const Object& owner, Attributes& copies) const {
    for (const auto& [keyval, value] : snapshot()) {
      void* copy = nullptr;
      bool keep = false;
      if (keyval->on_copy) {
        check_callback(
            keyval->on_copy(owner.handle(), keyval->as_int(), keyval->extra_state, value, copy, keep),
            "attribute copy function");
      }
      if (keep) {
        copies.put({keyval, copy});
      }
    }
  }

 private:
  struct Entry {
    Ref<Keyval> keyval;
    void* value;
  };

  std::vector<Entry> snapshot() const {
    const std::lock_guard lock(mutex_);
    return entries_;
  }

  std::optional<Entry> newest() const {
    const std::lock_guard lock(mutex_);
    return entries_.empty() ? std::nullopt : std::optional(entries_.back());
  }

  void put(Entry entry) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const Entry& other) { return other.keyval == entry.keyval; });
    entries_.push_back(std::move(entry));
  }

  void erase(const Keyval& keyval) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.keyval.get() == &keyval; });
  }

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace ductile::mpi
