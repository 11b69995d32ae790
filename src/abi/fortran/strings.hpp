#pragma once

// A Fortran string has no terminator. It is padded with blanks, and its length is a hidden argument.

#include <string>
#include <vector>

namespace ductile::fortran {

/// The blanks that are no part of a string.
enum class Blanks { after, around };

class String {
 public:
  String(const char* characters, std::size_t length, Blanks blanks);
  ~String();
  operator const char*() const { return text_.c_str(); }
  char* data() { return text_.data(); }

 private:
  std::string text_;
};

/// An output. It is cut to the variable's length, and stays as it was if the call does not write it.
class Text {
 public:
  Text(char* characters, std::size_t length);
  Text(const Text&) = delete;
  ~Text();
  operator char*() { return text_.data(); }

 private:
  char* characters_;
  std::size_t length_;
  std::string text_;
};

/// A buffer that any C function can write its result to, holding what the variable does.
std::string text_buffer(const char* characters, std::size_t length);
void store_text(const char* text, char* characters, std::size_t length);

/// The size of a buffer on entry, and the size needed on return. C counts the terminator in both.
class BufferLength {
 public:
  explicit BufferLength(int* target);
  ~BufferLength() { *target_ = value_ > 0 ? value_ - 1 : value_; }
  operator int*() { return &value_; }

 private:
  int* target_;
  int value_;
};

/// The size that C may use of the buffer of a string, of which the program offers `size` characters.
int capacity(int size, std::size_t length);

/// An array of strings, as a list that ends with a null pointer.
class StringArray {
 public:
  StringArray(const char* characters, std::size_t length, int count);
  explicit StringArray(std::vector<std::string> words);
  operator char**();

 private:
  std::vector<std::string> words_;
  std::vector<char*> pointers_;
};

/// The names of process sets that a call puts out. `count` is the array's length on entry, and the number of
/// names on return. Those for which there is no room are left out.
class SetNames {
 public:
  SetNames(char* characters, std::size_t length, const int* count);
  SetNames(const SetNames&) = delete;
  ~SetNames();
  operator char***() { return &names_; }

 private:
  char* characters_;
  std::size_t length_;
  const int* count_;
  int room_;
  StringArray buffers_;
  char** own_names_ = buffers_;
  /// C may replace it by an array that it has allocated.
  char** names_ = own_names_;
};

/// The rows of a matrix of strings, each of which ends before its first blank one.
class ArgumentLists {
 public:
  ArgumentLists(const char* characters, std::size_t length, int rows);
  operator char***();
  char** first();

 private:
  std::vector<StringArray> lists_;
  std::vector<char**> pointers_;
};

}  // namespace ductile::fortran
