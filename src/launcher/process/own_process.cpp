#include "launcher/process/own_process.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "launcher/process/signals.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

/// Each rank takes two pipes for its output, and two descriptors of its socket.
constexpr rlim_t descriptors_per_rank = 4;
constexpr rlim_t own_descriptors = 32;

rlimit raise_descriptor_limit(std::uint32_t ranks) {
  rlimit inherited{};
  os::check(::getrlimit(RLIMIT_NOFILE, &inherited), "read the limit on open files");
  const rlim_t needed = own_descriptors + descriptors_per_rank * ranks;
  if (inherited.rlim_max < needed) {
    fail(ErrorClass::other, "{} ranks need {} open files, but the hard limit (ulimit -Hn) is {}", ranks,
         needed, inherited.rlim_max);
  }
  const rlimit raised{inherited.rlim_max, inherited.rlim_max};
  os::check(::setrlimit(RLIMIT_NOFILE, &raised), "raise the limit on open files");
  return inherited;
}

}  // namespace

void fill_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) {
      os::check(::open("/dev/null", O_RDWR), "open /dev/null");
    }
  }
}

std::string find_in_own_lib(std::string_view name, int access_mode) {
  std::string path =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / name;
  if (::access(path.c_str(), access_mode) != 0) {
    fail(ErrorClass::other, "'{}' is missing; keep Ductile's bin and lib directories side by side", path);
  }
  return path;
}

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '=')) {
      environment.emplace(std::string(*entry, equals - *entry), equals + 1);
    }
  }
  return environment;
}

Bytes usable_memory() {
  const std::uint64_t limit = ::uv_get_constrained_memory();
  const auto installed = static_cast<Bytes>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return limit > 0 ? std::min(limit, installed) : installed;
}

void leave_parent() {
  if (os::check(::fork(), "start a process", os::Attempted::new_task) != 0) {
    ::_exit(0);
  }
}

InheritedState prepare_own_process(std::uint32_t ranks, std::optional<int> checkpoint_signal) {
  return {.signal_mask = block_watched_signals(checkpoint_signal),
          .descriptor_limit = raise_descriptor_limit(ranks)};
}

}  // namespace ductile::launcher
