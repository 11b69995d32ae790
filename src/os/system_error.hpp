#pragma once

#include <array>
#include <cerrno>
#include <exception>
#include <string>
#include <string_view>

namespace ductile::os {

/// What a failed call has tried to do. EAGAIN has another meaning if that was to start a process or a thread.
enum class Attempted : bool { other, new_task };

/// The C library's English words for an errno, or null. It allocates nothing, and takes no lock.
const char* words_for_errno(int error);

/// What an errno says, and the limit of `ulimit` that may be behind it. It allocates nothing, and takes no
/// lock.
class ErrorText {
 public:
  explicit ErrorText(int error, Attempted attempted = Attempted::other);

  std::string_view view() const { return text_.data(); }

 private:
  std::array<char, 192> text_{};
};

/// The exception's message. For a std::thread that could not start, it names the limit.
std::string describe(const std::exception& error);

/// Throws an Error that reads "cannot <action>: <what errno says>".
[[noreturn, gnu::cold]] void fail_with_errno(std::string_view action, Attempted attempted = Attempted::other);

/// Passes on the result of a system call, unless it reports failure.
template <class Result>
Result check(Result result, std::string_view action, Attempted attempted = Attempted::other) {
  if (result < 0) {
    fail_with_errno(action, attempted);
  }
  return result;
}

/// Repeats a system call that a signal has interrupted.
template <class Call>
auto retry_interrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

}  // namespace ductile::os
