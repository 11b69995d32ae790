#pragma once

#include <random>

#include "base/process_set.hpp"
#include "base/wire.hpp"

namespace ductile::launcher {

/// Makes random values of any type that base/wire.hpp encodes, so that a new message is fuzzed too.
class Inventor {
 public:
  explicit Inventor(std::mt19937_64& random) : random_(random) {}

  template <class... Values>
  void operator()(Values&... values) {
    (fill(values), ...);
  }

 private:
  void fill(bool& value) { value = random_() % 2 == 0; }

  /// Random runs would overlap, and pass the last id.
  void fill(ProcessSet& set) {
    std::uint32_t next = 0;
    for (std::uint64_t left = random_() % 4; left > 0; --left) {
      const auto gap = static_cast<std::uint32_t>(random_() % (1U << random_() % 28));
      const auto size = static_cast<std::uint32_t>(1 + random_() % (1U << random_() % 28));
      set.append(ProcessId{next + gap}, size);
      next += gap + size;
    }
  }

  void fill(StridedProcessSet& set) {
    const auto stride = static_cast<std::uint32_t>(1 + random_() % 3);
    for (std::uint32_t left = random_() % 6; left > 0; --left) {
      set.append(ProcessId{left * stride});
    }
  }

  template <class First, class Second>
  void fill(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void fill(std::optional<T>& value) {
    T item{};
    fill(item);
    value = random_() % 3 == 0 ? std::nullopt : std::optional(std::move(item));
  }

  template <class... Alternatives>
  void fill(std::variant<Alternatives...>& value) {
    std::uint64_t left = random_() % sizeof...(Alternatives);
    ((left-- == 0 ? fill(value.template emplace<Alternatives>()) : void()), ...);
  }

  template <class T>
  void fill(T& value) {
    if constexpr (wire::Scalar<T>) {
      const std::uint64_t bits = random_();
      value = static_cast<T>(bits >> random_() % 64);
    } else if constexpr (wire::Container<T>) {
      for (std::uint64_t left = random_() % 4; left > 0; --left) {
        typename wire::Readable<typename T::value_type>::Type item{};
        fill(item);
        value.insert(value.end(), std::move(item));
      }
    } else {
      visit_fields(value, *this);
    }
  }

  std::mt19937_64& random_;
};

}  // namespace ductile::launcher
