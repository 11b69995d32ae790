#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "checker/checker.hpp"
#include "checker/vector_clock.hpp"

namespace ductile::memory_model {

/// Remembers who has touched each byte during one execution, to find data races and to undo the writes.
class ShadowMemory {
 public:
  struct Touch {
    Event event;
    Site site = 0;
    bool writes = false;
    bool is_atomic = false;
  };

  /// Call it before the access. It returns an earlier touch that races with this one, if there is any.
  std::optional<Touch> note(const void* address, std::size_t size, const Touch& touch,
                            const VectorClock& past);
  /// Puts back the bytes that have been written, and forgets all touches.
  void undo();

 private:
  static constexpr std::size_t word_size = 8;
  /// A bit for each byte of a word.
  using ByteSet = std::uint8_t;

  struct Record {
    Touch touch;
    ByteSet bytes = 0;
  };

  struct Word {
    std::uintptr_t address = 0;
    ByteSet written = 0;
    std::array<std::byte, word_size> original{};
    std::vector<Record> records;
  };

  Word& word_at(std::uintptr_t address);
  static std::optional<Touch> note_in(Word& word, const Record& record, const VectorClock& past);

  /// An open-addressed hash table.
  std::vector<Word> words_ = std::vector<Word>(1 << 13);
  std::vector<Word*> used_;
};

}  // namespace ductile::memory_model
