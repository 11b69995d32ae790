#pragma once

#include <fmt/core.h>

#include <array>
#include <csetjmp>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "base/pinned.hpp"

namespace ductile::image {

template <class Item>
using List = std::pmr::vector<Item>;

/// Memory, descriptors and errors for code that runs while the program's threads are parked. One of those may
/// hold the lock of malloc or of the dynamic loader, so that code can neither allocate nor throw. All that it
/// takes comes from here, and it gives up by a jump.
class Workshop : Pinned {
 public:
  /// Hands out the bytes of one mapping in turn, and takes none back.
  class Arena final : public std::pmr::memory_resource {
   public:
    Arena(Workshop& workshop, Bytes size, int sharing);
    ~Arena() override;

    std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(start_); }

   private:
    void* do_allocate(std::size_t size, std::size_t alignment) override;
    void do_deallocate(void* /*data*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    Workshop& workshop_;
    std::byte* start_;
    Bytes size_;
    Bytes used_ = 0;
  };

  Workshop();

  /// For what a restored process needs, and for what it does not. Only the first is saved.
  Arena& lasting() { return lasting_; }
  Arena& passing() { return passing_; }

  /// A lasting copy, with a zero byte after it.
  std::string_view keep(std::string_view text);

  /// Runs `work`, and says whether it got through. If not, `trouble` says why.
  bool attempt(FunctionRef<void()> work);
  const char* trouble() const { return trouble_.data(); }

  template <class... Arguments>
  [[noreturn]] void give_up(fmt::format_string<Arguments...> format, Arguments... arguments) {
    give_up_with(format, fmt::make_format_args(arguments...));
  }

  /// The same, for an obstacle that may have passed by another try.
  template <class... Arguments>
  [[noreturn]] void give_up_for_now(fmt::format_string<Arguments...> format, Arguments... arguments) {
    may_trouble_pass_ = true;
    give_up_with(format, fmt::make_format_args(arguments...));
  }
  bool may_trouble_pass() const { return may_trouble_pass_; }

  /// Gives up with "cannot <action> <subject>: <what errno says>" if a system call has failed.
  long check(long result, std::string_view action, std::string_view subject = {});

  /// The descriptor is closed at the end of the attempt, or before. It is negative on failure.
  int adopt(int descriptor);
  int open(const char* path);
  void close(int descriptor);

  /// Calls back with each line of a file, and returns false if it cannot be opened.
  bool read_lines(const char* path, FunctionRef<void(std::string_view)> take);

  /// A lasting copy of a file, which is empty if it cannot be opened.
  std::string_view read_file(const char* path);

  /// The entries of a directory that are numbers.
  List<int> list_numbers(const char* path);

 private:
  [[noreturn]] void give_up_with(fmt::string_view format, fmt::format_args arguments);

  Arena lasting_;
  Arena passing_;
  std::jmp_buf escape_{};
  std::array<char, 1024> trouble_{};
  bool may_trouble_pass_ = false;
  std::array<int, 8> descriptors_{};
  std::size_t descriptor_count_ = 0;
};

/// A short path, made without allocating.
class ShortPath {
 public:
  template <class... Arguments>
  explicit ShortPath(fmt::format_string<Arguments...> format, Arguments... arguments) {
    fmt::vformat_to_n(text_.data(), text_.size() - 1, format, fmt::make_format_args(arguments...));
  }

  operator const char*() const { return text_.data(); }

 private:
  std::array<char, 96> text_{};
};

}  // namespace ductile::image
