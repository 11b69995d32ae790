#pragma once

// The encoding of control messages: little-endian integers, counted strings, lists, sets and maps, and
// variants tagged by their index. A struct is its fields in order, as base/fields.hpp finds them. So to add
// or move a member changes the format. A variant's alternatives may only be appended.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/checked.hpp"
#include "base/error.hpp"
#include "base/fields.hpp"

namespace ductile::wire {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
concept Container = requires(T items) {
  typename T::value_type;
  items.clear();
};

/// What a container's items are read as. A map's keys are const once they are in it.
template <class T>
struct Readable {
  using Type = T;
};

template <class Key, class Value>
struct Readable<std::pair<const Key, Value>> {
  using Type = std::pair<Key, Value>;
};

class Writer {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  void append(const void* data, std::size_t size);

  void put(const std::string& text) {
    put(narrow<std::uint32_t>(text.size()));
    append(text.data(), text.size());
  }

  template <class First, class Second>
  void put(const std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) {
      put(*value);
    }
  }

  template <class... Alternatives>
  void put(const std::variant<Alternatives...>& value) {
    put(static_cast<std::uint16_t>(value.index()));
    std::visit([this](const auto& alternative) { this->put(alternative); }, value);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (Scalar<T>) {
      append(&value, sizeof value);
    } else if constexpr (Container<T>) {
      put(narrow<std::uint32_t>(value.size()));
      for (const auto& item : value) {
        put(item);
      }
    } else {
      // A list of fields serves both reading and writing, so it is not const.
      visit_fields(const_cast<T&>(value), *this);
    }
  }

  std::vector<std::byte> bytes_;
};

/// Decodes bytes that may come from anywhere: whatever is malformed throws an Error.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  void expect_end() const;

 private:
  std::span<const std::byte> take(std::size_t size);
  /// A length, which cannot exceed the bytes that are left, so that garbage allocates little.
  std::size_t get_length();
  void get(bool& value);
  void get(std::string& text);

  template <class First, class Second>
  void get(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void get(std::optional<T>& value) {
    bool present = false;
    get(present);
    value.reset();
    if (present) {
      // Clang refuses `emplace` for a nested struct whose members have initialisers.
      T item{};
      get(item);
      value = std::move(item);
    }
  }

  template <class... Alternatives>
  void get(std::variant<Alternatives...>& value) {
    std::uint16_t wanted = 0;
    get(wanted);
    std::uint16_t index = 0;
    if (!((index++ == wanted && (get(value.template emplace<Alternatives>()), true)) || ...)) {
      fail(ErrorClass::intern, "a control message is of the unknown kind {}", wanted);
    }
  }

  template <class T>
  void get(T& value) {
    if constexpr (Scalar<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (Container<T>) {
      value.clear();
      for (std::size_t left = get_length(); left > 0; --left) {
        typename Readable<typename T::value_type>::Type item{};
        get(item);
        value.insert(value.end(), std::move(item));
      }
    } else {
      visit_fields(value, *this);
    }
  }

  std::span<const std::byte> rest_;
};

template <class Message>
std::vector<std::byte> encode(const Message& message) {
  Writer writer;
  writer(message);
  return writer.take();
}

template <class Message>
Message decode(std::span<const std::byte> bytes) {
  Reader reader(bytes);
  Message message{};
  reader(message);
  reader.expect_end();
  return message;
}

}  // namespace ductile::wire
