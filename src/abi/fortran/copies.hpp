#pragma once

#include <algorithm>
#include <forward_list>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "abi/fortran/handles.hpp"
#include "abi/fortran/section.hpp"
#include "abi/fortran/strings.hpp"

namespace ductile::fortran {

/// What the C library uses in place of the variables of one call.
class Copies {
 public:
  /// Null if there is no memory for it. `outlasts_call` says that the program runs before the copy is stored.
  void* add_section(const Section& section, Flow flow, bool outlasts_call) {
    const bool is_merged = outlasts_call && flow != Flow::in;
    std::unique_ptr<std::byte[]> bytes(new (std::nothrow) std::byte[section.size() * (is_merged ? 3 : 1)]);
    if (bytes == nullptr) {
      return nullptr;
    }
    sections_.push_back({section, flow, is_merged, std::move(bytes)});
    // An output is loaded too, since the call may write only some of it.
    sections_.back().load();
    return sections_.back().bytes.get();
  }

  char* add_text(char* characters, std::size_t length) {
    texts_.push_front({characters, length, text_buffer(characters, length)});
    return texts_.front().text.data();
  }

  void** add_handle(int* target) {
    handles_.push_front({target, nullptr});
    return &handles_.front().value;
  }

  /// Fills the copies of sections again, for another start of a persistent request.
  void reload() {
    for (const SectionCopy& copy : sections_) {
      copy.load();
    }
    are_sections_stored_ = false;
  }

  /// Stores the outputs. Sections are stored only once after each load: the program may have changed them
  /// since.
  void store() {
    if (!std::exchange(are_sections_stored_, true)) {
      for (const SectionCopy& copy : sections_) {
        if (copy.flow != Flow::in) {
          copy.store();
        }
      }
    }
    for (const TextCopy& copy : texts_) {
      store_text(copy.text.c_str(), copy.characters, copy.length);
    }
    store_handles();
  }

  void store_handles() const {
    for (const HandleCopy& copy : handles_) {
      if (copy.value != nullptr) {
        *copy.target = to_integer(copy.value);
      }
    }
  }

 private:
  struct SectionCopy {
    void load() const {
      section.copy_to(bytes.get());
      if (is_merged) {
        std::copy_n(bytes.get(), section.size(), bytes.get() + section.size());
      }
    }

    void store() const {
      if (!is_merged) {
        return section.copy_from(bytes.get());
      }
      const std::size_t size = section.size();
      const std::byte* loaded = bytes.get() + size;
      std::byte* present = bytes.get() + 2 * size;
      section.copy_to(present);
      for (std::size_t index = 0; index < size; ++index) {
        present[index] = bytes[index] != loaded[index] ? bytes[index] : present[index];
      }
      section.copy_from(present);
    }

    Section section;
    Flow flow;
    /// Whether only what the call has changed is stored, since the program or another request may have
    /// written the other elements meanwhile. The copy is then followed by its first contents, and by room to
    /// merge in.
    bool is_merged;
    std::unique_ptr<std::byte[]> bytes;
  };

  struct TextCopy {
    char* characters;
    std::size_t length;
    std::string text;
  };

  struct HandleCopy {
    int* target;
    void* value;
  };

  std::vector<SectionCopy> sections_;
  std::forward_list<TextCopy> texts_;
  std::forward_list<HandleCopy> handles_;
  bool are_sections_stored_ = false;
};

}  // namespace ductile::fortran
