#pragma once

#include <fmt/core.h>

#include <array>
#include <csetjmp>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"
#include "base/ids.hpp"
#include "base/pinned.hpp"

namespace ductile::image {

template <class Item>
using CaptureVector = std::pmr::vector<Item>;

/// Memory, descriptors and error handling for code that runs while the program's threads are parked. A parked
/// thread may hold the lock of malloc or of the dynamic loader, so that code can neither allocate nor throw.
/// It takes its memory from here, and fails by a longjmp.
class CaptureContext : Pinned {
 public:
  /// Hands out the bytes of one mapping in turn, and takes none back.
  class BumpAllocator final : public std::pmr::memory_resource {
   public:
    BumpAllocator(CaptureContext& context, Bytes size, int sharing);
    ~BumpAllocator() override;

    std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(start_); }

   private:
    void* do_allocate(std::size_t size, std::size_t alignment) override;
    void do_deallocate(void* /*data*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    CaptureContext& context_;
    std::byte* start_;
    Bytes size_;
    Bytes used_ = 0;
  };

  CaptureContext();

  /// The saved memory goes into the image, and is for what a restored process needs. The scratch memory does
  /// not.
  BumpAllocator& saved_memory() { return saved_memory_; }
  BumpAllocator& scratch_memory() { return scratch_memory_; }

  /// Copies the text into saved memory, with a zero byte after it.
  std::string_view copy_string(std::string_view text);

  /// Runs `work`, and returns whether it succeeded. If it has called `fail`, `error` has the message.
  bool try_run(FunctionRef<void()> work);
  /// Within `try_run`: runs `work`, and then `clean_up` even if the work has failed.
  void run_then(FunctionRef<void()> work, FunctionRef<void()> clean_up);
  const char* error() const { return error_.data(); }

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments... arguments) {
    fail_with(format, fmt::make_format_args(arguments...));
  }

  /// Fails because of an obstacle that may be gone at the next attempt, such as a child process.
  template <class... Arguments>
  [[noreturn]] void fail_transiently(fmt::format_string<Arguments...> format, Arguments... arguments) {
    is_error_transient_ = true;
    fail_with(format, fmt::make_format_args(arguments...));
  }
  bool is_error_transient() const { return is_error_transient_; }

  /// Fails with "cannot <action> <subject>: <what errno says>" if `result` is negative, and returns it
  /// otherwise.
  long check(long result, std::string_view action, std::string_view subject = {});

  /// Has the descriptor closed at the end of `try_run`, unless `close` comes first. A negative descriptor is
  /// passed through.
  int adopt(int descriptor);
  int open(const char* path);
  void close(int descriptor);

  /// Maps the whole file for reading, until the end of `try_run`. Only one file can be mapped so.
  std::span<const std::byte> map_for_now(int descriptor);

  /// Calls back with each line of a file, and returns false if it cannot be opened.
  bool read_lines(const char* path, FunctionRef<void(std::string_view)> take);

  /// Reads a file into saved memory. The result is empty if the file cannot be opened.
  std::string_view read_file(const char* path);

  /// The entries of a directory that are numbers.
  CaptureVector<int> list_numbers(const char* path);

 private:
  [[noreturn]] void fail_with(fmt::string_view format, fmt::format_args arguments);

  BumpAllocator saved_memory_;
  BumpAllocator scratch_memory_;
  std::jmp_buf escape_{};
  std::array<char, 1024> error_{};
  bool is_error_transient_ = false;
  std::array<int, 8> descriptors_{};
  std::size_t descriptor_count_ = 0;
  std::span<const std::byte> mapped_;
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

/// In a restored process, a path /proc/PID is redirected if that is the pid which one of its tree is known
/// by. The dot prevents that.
inline ShortPath path_in_agent(pid_t agent, int descriptor) {
  return ShortPath("/proc/./{}/fd/{}", agent, descriptor);
}

}  // namespace ductile::image
