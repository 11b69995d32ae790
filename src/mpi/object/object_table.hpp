#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "mpi/object/object.hpp"
#include "mpi/object/process_wide.hpp"

namespace ductile::mpi {

/// Finds objects by their handles, without a lock. Requests have a table of their own.
///
/// A handle is the bits 10, four bits of kind, and a 26-bit serial number that only counts up. So a freed
/// handle names no new object until 67 million more of its kind have been made, and the table holds only
/// what lives.
///
/// Changes take the mutex. An entry is filled before its handle is stored, and a table before `current_`, and
/// `find` acquires both.
class ObjectTable : Pinned {
 public:
  ObjectTable();

  /// Null unless the handle names an object, of any kind. The program may have freed it.
  Object* find(Handle handle) const {
    const std::uint64_t value = number(handle);
    if (value < predefined_handle_limit) {
      return predefined_[value];
    }
    const Entry& entry = current_.load(std::memory_order_acquire)->entry_for(handle);
    return entry.handle.load(std::memory_order_acquire) == handle ? entry.object : nullptr;
  }

  /// Gives the program a handle to the object, which keeps it alive until it is retired.
  Handle publish(Object& object);
  /// Takes back one handle.
  static void retire(Object& object);

  /// The object is never destroyed. Its handle is valid until it is withdrawn.
  void add_predefined(Handle handle, Object& object);
  void withdraw_predefined(Handle handle) { predefined_.at(number(handle)) = nullptr; }

  /// The objects of a kind that the program has made and not freed, the newest first.
  std::vector<Ref<Object>> published(Kind kind);

  void forget(const Object& object);

 private:
  struct Entry {
    std::atomic<Handle> handle{};
    Object* object = nullptr;
  };

  /// A handle's low bits are its index here. A handle whose index is taken is skipped, so there are no
  /// collisions.
  struct Entries {
    explicit Entries(std::size_t size) : mask(size - 1), entries(std::make_unique<Entry[]>(size)) {}
    Entry& entry_for(Handle handle) const { return entries[number(handle) & mask]; }

    std::size_t mask;
    std::unique_ptr<Entry[]> entries;
  };

  void assign_handle(Object& object);
  void grow();

  std::array<Object*, predefined_handle_limit> predefined_{};
  std::atomic<Entries*> current_;
  std::mutex mutex_;
  /// Outgrown tables are kept, since another thread may still be reading one. Together they are smaller than
  /// the newest.
  std::vector<std::unique_ptr<Entries>> generations_;
  std::size_t size_ = 0;
  std::array<std::uint32_t, number(Kind::request)> serials_{};
};

inline ProcessWide<ObjectTable> the_objects;

}  // namespace ductile::mpi
