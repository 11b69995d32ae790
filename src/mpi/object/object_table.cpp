#include "mpi/object/object_table.hpp"

#include <algorithm>
#include <span>

#include "base/error.hpp"

namespace ductile::mpi {
namespace {

constexpr unsigned serial_bits = 26;
constexpr std::size_t max_objects = std::size_t{1} << (serial_bits - 1);

Handle make_handle(Kind kind, std::uint32_t serial) {
  // With this kind code, a handle could equal one of the MPICH ABI's predefined pair types.
  constexpr std::uint32_t taken_code = 3;
  const std::uint32_t code = number(kind) < taken_code ? number(kind) : number(kind) + 1;
  return Handle{0x80000000U | code << serial_bits | serial % (1U << serial_bits)};
}

}  // namespace

ObjectTable::ObjectTable() {
  current_ = generations_.emplace_back(std::make_unique<Entries>(64)).get();
}

Handle ObjectTable::publish(Object& object) {
  if (!object.is_predefined()) {
    const std::lock_guard lock(mutex_);
    if (object.handle_ == Handle{}) {
      assign_handle(object);
    }
    object.retain();
    ++object.publications_;
  }
  return object.handle_;
}

void ObjectTable::retire(Object& object) {
  if (object.is_predefined()) {
    return;
  }
  {
    // The lock lets `published` take its own reference to the object before this one is released.
    const std::lock_guard lock(the_objects->mutex_);
    --object.publications_;
  }
  object.release();
}

void ObjectTable::assign_handle(Object& object) {
  if (size_ == max_objects) {
    fail(ErrorClass::no_mem, "a process can hold at most {} MPI objects", max_objects);
  }
  if (2 * size_ > current_.load()->mask) {
    grow();
  }
  const Entries& table = *current_.load();
  do {
    object.handle_ = make_handle(object.kind(), serials_[number(object.kind())]++);
  } while (table.entry_for(object.handle_).handle != Handle{});
  table.entry_for(object.handle_).object = &object;
  table.entry_for(object.handle_).handle = object.handle_;
  ++size_;
}

void ObjectTable::grow() {
  const Entries& old = *current_.load();
  Entries& larger = *generations_.emplace_back(std::make_unique<Entries>(2 * (old.mask + 1)));
  for (const Entry& entry : std::span(old.entries.get(), old.mask + 1)) {
    if (entry.handle != Handle{}) {
      larger.entry_for(entry.handle).object = entry.object;
      larger.entry_for(entry.handle).handle = entry.handle.load();
    }
  }
  current_ = &larger;
}

void ObjectTable::add_predefined(Handle handle, Object& object) {
  object.make_immortal();
  object.handle_ = handle;
  object.publications_ = 1;
  predefined_.at(number(handle)) = &object;
}

std::vector<Ref<Object>> ObjectTable::published(Kind kind) {
  std::vector<Ref<Object>> objects;
  const std::lock_guard lock(mutex_);
  const Entries& table = *current_.load();
  for (const Entry& entry : std::span(table.entries.get(), table.mask + 1)) {
    if (entry.handle != Handle{} && entry.object->kind() == kind && entry.object->is_published()) {
      objects.emplace_back(entry.object);
    }
  }
  std::sort(objects.begin(), objects.end(),
            [](const auto& left, const auto& right) { return left->handle() > right->handle(); });
  return objects;
}

void ObjectTable::forget(const Object& object) {
  const std::lock_guard lock(mutex_);
  current_.load()->entry_for(object.handle_).handle = Handle{};
  --size_;
}

}  // namespace ductile::mpi
