#include "checker/shadow_memory.hpp"

#include <stdexcept>

namespace ductile::memory_model {

ShadowMemory::Word& ShadowMemory::word_at(std::uintptr_t address) {
  for (std::size_t index = address * 0x9e3779b97f4a7c15 >> 40;; ++index) {
    Word& word = words_[index & (words_.size() - 1)];
    if (word.address == 0) {
      if (used_.size() > words_.size() / 2) {
        throw std::length_error("the scenario touches too much memory");
      }
      word.address = address;
      used_.push_back(&word);
    }
    if (word.address == address) {
      return word;
    }
  }
}

std::optional<ShadowMemory::Touch> ShadowMemory::note(const void* address, std::size_t size,
                                                      const Touch& touch, const VectorClock& past) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  for (std::uintptr_t at = first; at < first + size;) {
    const std::size_t offset = at % word_size;
    const std::size_t count = std::min(word_size - offset, first + size - at);
    const auto bytes = static_cast<ByteSet>(((1U << count) - 1) << offset);
    if (const auto other = note_in(word_at(at - offset), {touch, bytes}, past)) {
      return other;
    }
    at += count;
  }
  return std::nullopt;
}

std::optional<ShadowMemory::Touch> ShadowMemory::note_in(Word& word, const Record& record,
                                                         const VectorClock& past) {
  const Touch& touch = record.touch;
  Record* superseded = nullptr;
  for (Record& earlier : word.records) {
    const Touch& other = earlier.touch;
    if (other.event.thread == touch.event.thread) {
      const bool is_alike =
          earlier.bytes == record.bytes && other.writes == touch.writes && other.is_atomic == touch.is_atomic;
      superseded = is_alike ? &earlier : superseded;
    } else if ((earlier.bytes & record.bytes) != 0 && (other.writes || touch.writes) &&
               !(other.is_atomic && touch.is_atomic) && !past.contains(other.event)) {
      return other;
    }
  }
  (superseded != nullptr ? *superseded : word.records.emplace_back()) = record;
  for (std::size_t index = 0; touch.writes && (record.bytes & ~word.written) != 0; ++index) {
    if (((record.bytes & ~word.written) >> index & 1) != 0) {
      word.original[index] = reinterpret_cast<const std::byte*>(word.address)[index];
      word.written |= 1U << index;
    }
  }
  return std::nullopt;
}

void ShadowMemory::undo() {
  for (Word* word : used_) {
    for (std::size_t index = 0; word->written >> index != 0; ++index) {
      if ((word->written >> index & 1) != 0) {
        reinterpret_cast<std::byte*>(word->address)[index] = word->original[index];
      }
    }
    word->address = 0;
    word->written = 0;
    word->records.clear();
  }
  used_.clear();
}

}  // namespace ductile::memory_model
