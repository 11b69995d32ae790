#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/intrusive_list.hpp"
#include "messaging/envelope.hpp"

namespace ductile::messaging {

/// A hash table of items by their `envelope`, in which equal envelopes keep their order. `key_of` may put
/// wildcards in place of the fields that do not count.
template <class Item, class Role, auto key_of = std::identity{}>
class EnvelopeTable {
 public:
  bool empty() const { return size_ == 0; }

  void insert(Item& item) {
    if (size_ >= bucket_count()) [[unlikely]] {
      grow();
    }
    bucket_of(key_of(item.envelope)).push_back(item);
    ++size_;
  }

  void remove(Item& item) {
    static_cast<ListLink<Role>&>(item).unlink();
    --size_;
  }

  /// The oldest item with exactly this envelope that `accepts`, or null.
  template <class Predicate>
  Item* find(const Envelope& envelope, Predicate accepts) const {
    return bucket_of(envelope).find(
        [&](const Item& item) { return key_of(item.envelope) == envelope && accepts(item); });
  }

  Item* find(const Envelope& envelope) const {
    return find(envelope, [](const Item&) { return true; });
  }

  std::vector<Item*> items() const {
    std::vector<Item*> all;
    for (std::size_t index = 0; index < bucket_count(); ++index) {
      for (Item& item : buckets_[index]) {
        all.push_back(&item);
      }
    }
    return all;
  }

  void clear() {
    for (std::size_t index = 0; index < bucket_count(); ++index) {
      buckets_[index].clear();
    }
    size_ = 0;
  }

 private:
  using Bucket = IntrusiveList<Item, Role>;

  std::size_t bucket_count() const { return std::size_t{1} << bits_; }

  Bucket& bucket_of(const Envelope& envelope) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::uint64_t key = number(envelope.context) + static_cast<std::uint32_t>(envelope.tag) +
                              (std::uint64_t{static_cast<std::uint32_t>(envelope.source)} << 32);
    return buckets_[key * golden_ratio >> (64 - bits_)];
  }

  [[gnu::noinline]] void grow() {
    const std::size_t old_count = bucket_count();
    const auto old = std::exchange(buckets_, std::make_unique<Bucket[]>(2 * old_count));
    ++bits_;
    for (std::size_t index = 0; index < old_count; ++index) {
      while (!old[index].empty()) {
        Item& item = old[index].pop_front();
        bucket_of(key_of(item.envelope)).push_back(item);
      }
    }
  }

  unsigned bits_ = 5;
  std::size_t size_ = 0;
  std::unique_ptr<Bucket[]> buckets_ = std::make_unique<Bucket[]>(bucket_count());
};

}  // namespace ductile::messaging
