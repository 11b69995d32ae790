#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>

#include "base/wire.hpp"

namespace ductile::launcher {

/// Puts into words how base/wire.hpp encodes a type: one line for each struct and enumeration that it
/// reaches.
class Shapes {
 public:
  template <class T>
  std::string describe(const char* title) {
    std::string text = fmt::format("{} = {}\n", title, of<T>());
    for (const auto& [name, shape] : std::exchange(named_, {})) {
      text += fmt::format("{} = {}\n", name, shape);
    }
    return text;
  }

 private:
  template <class T>
  using Type = std::type_identity<T>;

  template <class T>
  std::string of() {
    return shape(Type<std::remove_cv_t<T>>());
  }

  template <class... Types>
  std::string of_each(const char* separator) {
    return join({of<Types>()...}, separator);
  }

  static std::string join(std::initializer_list<std::string> words, const char* separator) {
    std::string text;
    for (const std::string& word : words) {
      text += text.empty() || word.empty() ? word : separator + word;
    }
    return text;
  }

  static std::string shape(Type<bool> /*type*/) { return "bool"; }
  static std::string shape(Type<std::string> /*type*/) { return "string"; }

  template <class First, class Second>
  std::string shape(Type<std::pair<First, Second>> /*type*/) {
    return '(' + of_each<First, Second>(", ") + ')';
  }

  template <class T>
  std::string shape(Type<std::optional<T>> /*type*/) {
    return of<T>() + '?';
  }

  template <class... Alternatives>
  std::string shape(Type<std::variant<Alternatives...>> /*type*/) {
    return '(' + of_each<Alternatives...>(" | ") + ')';
  }

  template <class T>
  std::string shape(Type<T> /*type*/) {
    if constexpr (std::is_arithmetic_v<T>) {
      return (std::is_floating_point_v<T> ? "f"
              : std::is_signed_v<T>       ? "i"
                                          : "u") +
             std::to_string(8 * sizeof(T));
    } else if constexpr (wire::Container<T>) {
      return '[' + of<typename T::value_type>() + ']';
    } else {
      std::string name = name_of(typeid(T));
      if (named_.try_emplace(name).second) {
        named_[name] = define<T>();
      }
      return name;
    }
  }

  template <class T>
  std::string define() {
    std::string members;
    if constexpr (std::is_enum_v<T>) {
      constexpr std::size_t most_values = std::is_same_v<T, ErrorClass> ? 128 : 24;
      members = enumerators<T>(std::make_index_sequence<most_values>());
      return of<std::underlying_type_t<T>>() + (members.empty() ? "" : ": " + members);
    } else if constexpr (!std::is_empty_v<T>) {
      auto visit = [&]<class... Fields>(Fields&... /*fields*/) {
        members = join({members, this->of_each<Fields...>(", ")}, ", ");
      };
      T value{};
      visit_fields(value, visit);
    }
    return '{' + members + '}';
  }

  template <class T, std::size_t... Values>
  static std::string enumerators(std::index_sequence<Values...> /*values*/) {
    return join({enumerator_in(signature<static_cast<T>(Values)>(), Values)...}, " ");
  }

  template <auto Value>
  static const char* signature() {
    return __PRETTY_FUNCTION__;
  }

  /// The text ends like "= ductile::Phase::ended]", or like "= (ductile::Phase)9]" if the value has no name.
  static std::string enumerator_in(std::string_view text, std::size_t value) {
    text = text.substr(text.rfind("= ") + 2);
    const std::size_t start = text.rfind(':') + 1;
    return text.starts_with('(') || start == 0
               ? ""
               : fmt::format("{}={}", text.substr(start, text.size() - start - 1), value);
  }

  static std::string name_of(const std::type_info& type) {
    const std::unique_ptr<char, void (*)(void*)> text(
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
    std::string name = text.get();
    for (const std::string_view space : {"ductile::", "control::", "launcher::"}) {
      name.erase(0, name.starts_with(space) ? space.size() : 0);
    }
    return name;
  }

  std::map<std::string, std::string> named_;
};

}  // namespace ductile::launcher
