#pragma once

// Hands the fields of a struct to a visitor, for base/wire.hpp. A plain struct's fields are its members, in
// the order of their declaration. A class, or a struct that has more than ten members or leaves some out,
// lists them:
//
//   void fields(auto& visit) { visit(first, second); }

#include <cstddef>
#include <type_traits>

namespace ductile {

struct AnyMember {
  template <class T>
  operator T() const {
    // Only its type is ever asked for.
    __builtin_unreachable();
  }
};

/// A plain struct has as many members as it takes initialisers.
template <class T, class... Counted>
constexpr std::size_t count_members() {
  if constexpr (requires { T{Counted()..., AnyMember()}; }) {
    return count_members<T, Counted..., AnyMember>();
  } else {
    return sizeof...(Counted);
  }
}

/// C++20 can name a struct's members only by a structured binding of their exact number, which the compiler
/// checks.
template <std::size_t count, class T>
void visit_members(T& value, auto& visit) {
  if constexpr (count == 1) {
    auto& [a] = value;
    visit(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = value;
    visit(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = value;
    visit(a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = value;
    visit(a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = value;
    visit(a, b, c, d, e);
  } else if constexpr (count == 6) {
    auto& [a, b, c, d, e, f] = value;
    visit(a, b, c, d, e, f);
  } else if constexpr (count == 7) {
    auto& [a, b, c, d, e, f, g] = value;
    visit(a, b, c, d, e, f, g);
  } else if constexpr (count == 8) {
    auto& [a, b, c, d, e, f, g, h] = value;
    visit(a, b, c, d, e, f, g, h);
  } else if constexpr (count == 9) {
    auto& [a, b, c, d, e, f, g, h, i] = value;
    visit(a, b, c, d, e, f, g, h, i);
  } else if constexpr (count == 10) {
    auto& [a, b, c, d, e, f, g, h, i, j] = value;
    visit(a, b, c, d, e, f, g, h, i, j);
  } else {
    static_assert(std::is_empty_v<T>, "this type must list its fields");
  }
}

template <class T>
void visit_fields(T& value, auto& visit) {
  if constexpr (requires { value.fields(visit); }) {
    value.fields(visit);
  } else {
    static_assert(std::is_aggregate_v<T>, "this type must list its fields");
    visit_members<count_members<T>()>(value, visit);
  }
}

}  // namespace ductile
