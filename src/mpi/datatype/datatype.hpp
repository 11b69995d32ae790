#pragma once

#include <atomic>
#include <memory>

#include "datatype/buffer.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/attributes/object_name.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

struct TypeRecipe;

class Datatype final : public Object {
 public:
  /// A named datatype, which has no recipe.
  Datatype(Ref<const datatype::Layout> layout, std::string name)
      : Object(Kind::datatype), layout_(std::move(layout)), name_(std::move(name)) {
    commit();
  }
  Datatype(Ref<const datatype::Layout> layout, std::shared_ptr<TypeRecipe> recipe)
      : Object(Kind::datatype), layout_(std::move(layout)), recipe_(std::move(recipe)) {}

  /// Whether the standard counts it as predefined: it is named, or stands for a Fortran kind.
  bool is_permanent() const;
  const std::shared_ptr<TypeRecipe>& recipe() const { return recipe_; }

  const datatype::Layout& layout() const { return *layout_; }
  bool is_committed() const { return is_committed_.load(std::memory_order_relaxed); }
  void commit() {
    const bool is_plain = layout_->is_contiguous(2) && layout_->true_lower_bound() == 0 &&
                          std::in_range<std::int32_t>(layout_->size());
    plain_size_.store(is_plain ? static_cast<std::uint32_t>(layout_->size()) : 0, std::memory_order_relaxed);
    is_committed_.store(true, std::memory_order_relaxed);
  }
  /// An element's size if the type is committed, and an array of it is just the bytes at the array's address.
  /// Otherwise zero.
  std::uint32_t plain_size() const { return plain_size_.load(std::memory_order_relaxed); }

  static std::optional<void*> predefined_attribute(int /*keyval*/) { return std::nullopt; }
  Attributes& attributes() { return attributes_; }
  ObjectName& name() { return name_; }

 private:
  Ref<const datatype::Layout> layout_;
  std::atomic<bool> is_committed_{false};
  std::atomic<std::uint32_t> plain_size_{0};
  std::shared_ptr<TypeRecipe> recipe_;
  Attributes attributes_;
  ObjectName name_;
};

void add_predefined_datatypes(ObjectTable& objects);

/// What a call names the three arguments that describe a buffer.
struct BufferNames {
  const char* address = "buf";
  const char* count = "count";
  const char* type = "datatype";
};

inline constexpr BufferNames plain_names{};
inline constexpr BufferNames send_names{"sendbuf", "sendcount", "sendtype"};
inline constexpr BufferNames receive_names{"recvbuf", "recvcount", "recvtype"};

/// Fails unless the unusual arguments are nevertheless a buffer.
void check_unusual_buffer(const void* address, Count count, const Datatype& type, const BufferNames& names);

/// The buffer that three arguments describe, checked for communication. A request that outlives the call must
/// hold a Ref to the buffer's layout, if it has one.
inline datatype::Buffer checked_buffer(const void* address, Count count, const Datatype& type,
                                       const BufferNames& names = plain_names) {
  Count size = 0;
  if (reinterpret_cast<std::uintptr_t>(address) <= automatic_buffer_address || !type.is_committed() ||
      count < 0 || __builtin_mul_overflow(count, type.layout().size(), &size)) [[unlikely]] {
    check_unusual_buffer(address, count, type, names);
  }
  return {address, count, type.layout()};
}

}  // namespace ductile::mpi
