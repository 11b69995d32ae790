#pragma once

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
  /// Null if there is no memory for it.
  void* add_section(const Section& section, Flow flow) {
    std::unique_ptr<std::byte[]> bytes(new (std::nothrow) std::byte[section.size()]);
    if (bytes == nullptr) {
      return nullptr;
    }
    // An output is loaded too, since the call may write only some of it.
    section.copy_to(bytes.get());
    sections_.push_back({section, flow, std::move(bytes)});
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
      copy.section.copy_to(copy.bytes.get());
    }
    are_sections_stored_ = false;
  }

  /// Stores the outputs. Sections are stored only once after each load: the program may have changed them
  /// since.
  void store() {
    if (!std::exchange(are_sections_stored_, true)) {
      for (const SectionCopy& copy : sections_) {
        if (copy.flow != Flow::in) {
          copy.section.copy_from(copy.bytes.get());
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
    Section section;
    Flow flow;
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
