#pragma once

#include <atomic>

#include "base/ref.hpp"
#include "mpi/object/kind.hpp"

namespace ductile::mpi {

class ErrorScope;

/// Something that the program can hold a handle to. It lives while the program or the library refers to it.
class Object : public RefCounted {
 public:
  explicit Object(Kind kind) : kind_(kind) {}
  ~Object() override;

  Kind kind() const { return kind_; }
  /// An object gets its handle when it is first published, and keeps it for life.
  Handle handle() const { return handle_; }
  bool is_predefined() const { return handle_ != Handle{} && number(handle_) < predefined_handle_limit; }
  /// Whether the program holds a handle that it has not freed.
  bool is_published() const { return publications_.load(std::memory_order_relaxed) > 0; }

  /// The object whose error handler takes the errors of calls on this one, or null for the default.
  virtual ErrorScope* error_scope() { return nullptr; }

  /// A thread communicator's handle stands for another object in each thread. This returns the calling
  /// thread's.
  virtual Object* meaning_for_caller() { return nullptr; }

 private:
  friend class ObjectTable;

  Kind kind_;
  std::atomic<int> publications_{0};
  Handle handle_{};
};

}  // namespace ductile::mpi
