#include "abi/fortran/strings.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "abi/fortran/addresses.hpp"

namespace ductile::fortran {
namespace {

std::string without(Blanks blanks, std::string_view text) {
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (blanks == Blanks::around && !text.empty()) {
    text.remove_prefix(text.find_first_not_of(' '));
  }
  return std::string(text);
}

std::string word_at(const char* characters, std::size_t length, std::size_t index) {
  return without(Blanks::around, {characters + index * length, length});
}

}  // namespace

String::String(const char* characters, std::size_t length, Blanks blanks)
    : text_(without(blanks, {characters, length})) {}

String::~String() = default;

std::string text_buffer(const char* characters, std::size_t length) {
  std::string text(characters, length);
  text.resize(std::max<std::size_t>(length, MPI_MAX_LIBRARY_VERSION_STRING));
  return text;
}

void store_text(const char* text, char* characters, std::size_t length) {
  std::fill(characters + std::string_view(text).copy(characters, length), characters + length, ' ');
}

Text::Text(char* characters, std::size_t length)
    : characters_(characters), length_(length), text_(text_buffer(characters, length)) {}

Text::~Text() {
  store_text(text_.c_str(), characters_, length_);
}

BufferLength::BufferLength(int* target)
    : target_(target),
      value_(*target > 0 && *target < std::numeric_limits<int>::max() ? *target + 1 : *target) {}

int capacity(int size, std::size_t length) {
  return size < 0 ? size : static_cast<int>(std::min<std::size_t>(size, length)) + 1;
}

StringArray::StringArray(const char* characters, std::size_t length, int count) {
  for (int index = 0; index < count; ++index) {
    words_.push_back(word_at(characters, length, index));
  }
}

StringArray::StringArray(std::vector<std::string> words) : words_(std::move(words)) {}

StringArray::operator char**() {
  pointers_.clear();
  for (std::string& word : words_) {
    pointers_.push_back(word.data());
  }
  pointers_.push_back(nullptr);
  return pointers_.data();
}

SetNames::SetNames(char* characters, std::size_t length, const int* count)
    : characters_(characters),
      length_(length),
      count_(count),
      room_(std::max(*count, 0)),
      buffers_(std::vector(room_, std::string(MPI_MAX_PSET_NAME_LEN, '\0'))) {}

SetNames::~SetNames() {
  for (int index = 0; index < std::min(*count_, room_) && *names_[index] != '\0'; ++index) {
    store_text(names_[index], characters_ + index * length_, length_);
  }
  if (names_ != own_names_) {
    std::for_each(names_, names_ + *count_, std::free);
    std::free(names_);
  }
}

ArgumentLists::ArgumentLists(const char* characters, std::size_t length, int rows) {
  for (int row = 0; row < rows && !is_no_arguments(characters); ++row) {
    std::vector<std::string> words;
    for (std::size_t index = row; !word_at(characters, length, index).empty(); index += rows) {
      words.push_back(word_at(characters, length, index));
    }
    lists_.emplace_back(std::move(words));
  }
}

ArgumentLists::operator char***() {
  pointers_.assign(lists_.begin(), lists_.end());
  return lists_.empty() ? MPI_ARGVS_NULL : pointers_.data();
}

char** ArgumentLists::first() {
  return lists_.empty() ? MPI_ARGV_NULL : static_cast<char**>(lists_.front());
}

}  // namespace ductile::fortran
