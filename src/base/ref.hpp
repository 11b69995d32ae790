#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/pinned.hpp"

namespace ductile {

/// The base of objects that live as long as a Ref points to them. Any thread may hold one.
///
/// A new reference comes from an old one, so counting up needs no order. Counting down releases and acquires,
/// so every use comes before the destructor.
class RefCounted : Pinned {
 public:
  virtual ~RefCounted() = default;

  void retain() const {
    if (!immortal_) {
      references_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  void release() const {
    if (!immortal_ && references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      destroy();
    }
  }

  /// Stops the counting for good, so that threads share the object without sharing a hot cache line.
  /// Call it before a second thread can see the object.
  void make_immortal() { immortal_ = true; }

 private:
  [[gnu::noinline]] void destroy() const { delete this; }

  mutable std::atomic<std::uint32_t> references_{0};
  bool immortal_ = false;
};

/// A counted pointer to a RefCounted object. It can be made from a plain pointer at any time.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  explicit Ref(T* object) : object_(object) {
    if (object_ != nullptr) {
      object_->retain();
    }
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class Other>
  Ref(const Ref<Other>& other) requires std::convertible_to<Other*, T*> : Ref(other.get()) {}

  ~Ref() {
    if (object_ != nullptr) {
      object_->release();
    }
  }

  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace ductile
