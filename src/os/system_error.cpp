#include "os/system_error.hpp"

#include <sys/resource.h>

#include <clocale>
#include <cstring>
#include <system_error>

#include "base/error.hpp"

namespace ductile::os {
namespace {

rlim_t soft_limit_of(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// strerror takes a lock, so the words are looked up as the process starts.
const auto errno_words = [] {
  std::array<const char*, EHWPOISON + 1> words{};
  const locale_t english = ::newlocale(LC_ALL_MASK, "C", nullptr);
  for (int error = 0; error <= EHWPOISON; ++error) {
    // These two numbers are unused, and the text for such a one is in a buffer.
    words[error] = error != 41 && error != 58 ? ::strerror_l(error, english) : nullptr;
  }
  ::freelocale(english);
  return words;
}();

}  // namespace

const char* words_for_errno(int error) {
  return error >= 0 && error <= EHWPOISON ? errno_words[error] : nullptr;
}

ErrorText::ErrorText(int error, Attempted attempted) {
  const auto write = [this](fmt::string_view format, const auto&... arguments) {
    fmt::vformat_to_n(text_.data(), text_.size() - 1, format, fmt::make_format_args(arguments...));
  };
  const char* known = words_for_errno(error);
  const bool is_out_of_tasks = error == EAGAIN && attempted == Attempted::new_task;
  const rlim_t limit = soft_limit_of(is_out_of_tasks ? RLIMIT_NPROC : RLIMIT_FSIZE);
  if (is_out_of_tasks && soft_limit_of(RLIMIT_AS) != RLIM_INFINITY) {
    write("no room for a stack in {} KiB of address space (ulimit -v), or too many processes (ulimit -u)",
          soft_limit_of(RLIMIT_AS) / 1024);
  } else if (is_out_of_tasks && limit != RLIM_INFINITY) {
    write(
        "too many processes and threads; the limit for this user (ulimit -u) is {}, and a cgroup or a lack "
        "of memory may allow fewer",
        limit);
  } else if (is_out_of_tasks) {
    write("too many processes and threads for the cgroup, the system or its memory (ulimit -u is unlimited)");
  } else if (error == EFBIG && limit != RLIM_INFINITY) {
    write("{}; the limit on a file's size (ulimit -f) is {} bytes", known, limit);
  } else if (error == EMFILE) {
    write("{}; the limit (ulimit -n) is {}", known, soft_limit_of(RLIMIT_NOFILE));
  } else if (known != nullptr) {
    write("{}", known);
  } else {
    write("Unknown error {}", error);
  }
}

std::string describe(const std::exception& error) {
  // Of the C++ library's calls that Ductile makes, only starting a thread fails with this code.
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
    return fmt::format("cannot start a thread: {}", ErrorText(EAGAIN, Attempted::new_task).view());
  }
  return error.what();
}

void fail_with_errno(std::string_view action, Attempted attempted) {
  const int cause = errno;
  const auto error_class = cause == ENOMEM ? ErrorClass::no_mem : ErrorClass::other;
  fail(error_class, "cannot {}: {}", action, ErrorText(cause, attempted).view());
}

}  // namespace ductile::os
