#include "image/hooks/process_listing.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "image/hooks/process_ids.hpp"
#include "image/text_scanner.hpp"

namespace ductile::image {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_in_proc(int descriptor) {
  struct statfs system {};
  return ::fstatfs(descriptor, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// Whether the directory is /proc or lists a process's threads, and not one of descriptors.
bool lists_tasks(int directory) {
  std::array<char, 32> link{};
  std::array<char, 64> path{};
  fmt::format_to_n(link.data(), link.size() - 1, "/proc/self/fd/{}", directory);
  const ssize_t length = is_in_proc(directory) ? ::readlink(link.data(), path.data(), path.size()) : 0;
  const std::string_view name(path.data(), std::max<ssize_t>(length, 0));
  return name == "/proc" || name.ends_with("/task");
}

/// A stranger whose pid one of the rank's processes is known by is left out.
dirent* read_directory_in_known_pids(DIR* directory) {
  while (dirent* entry = original<read_directory_in_known_pids>(directory)) {
    const auto real = static_cast<pid_t>(has_known_pids() ? TextScanner(entry->d_name).number() : 0);
    if (real <= 0 || (known_pid_of(real) == real && real_pid_of(real) == real) ||
        !lists_tasks(::dirfd(directory))) {
      return entry;
    }
    if (known_pid_of(real) != real) {
      thread_local dirent renamed;
      renamed = {entry->d_ino, entry->d_off, sizeof renamed, entry->d_type};
      fmt::format_to(renamed.d_name, "{}", known_pid_of(real));
      return &renamed;
    }
  }
  return nullptr;
}

/// Replaces up to `count` numbers from `position` on, within the line.
void translate_numbers(std::string& text, std::size_t position, int count) {
  for (; count > 0; --count) {
    const std::size_t first = text.find_first_of("0123456789\n", position);
    if (first == std::string::npos || text[first] == '\n') {
      return;
    }
    const std::size_t length = std::min(text.find_first_not_of(digits, first), text.size()) - first;
    const std::string known =
        std::to_string(known_pid_of(static_cast<pid_t>(TextScanner(&text[first]).number())));
    position = first + known.size();
    text.replace(first, length, known);
  }
}

std::string translate(std::string text, std::string_view name) {
  if (name == "stat") {
    // The pid, and after the name the parent, the group and the session.
    translate_numbers(text, 0, 1);
    translate_numbers(text, text.rfind(')'), 3);
  } else if (name == "status") {
    for (const char* label : {"\nTgid:", "\nPid:", "\nPPid:"}) {
      const std::size_t line = text.find(label);
      if (line != std::string::npos) {
        translate_numbers(text, line + 1, 1);
      }
    }
  } else {
    translate_numbers(text, 0, static_cast<int>(text.size()));
  }
  return text;
}

/// Puts a copy in the descriptor's place, if that differs. The library's own paths, and /proc/self, stay
/// true.
int substitute(int descriptor, std::string_view path, int flags) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if ((name != "stat" && name != "status" && name != "children") || path.starts_with("/proc/./") ||
      path.find("self/") != std::string_view::npos || !is_in_proc(descriptor)) {
    return descriptor;
  }
  std::string text(64 << 10, '\0');
  text.resize(std::max<ssize_t>(::pread(descriptor, text.data(), text.size(), 0), 0));
  if (const std::string known = translate(text, name); known != text) {
    const int copy = ::memfd_create("proc", MFD_CLOEXEC);
    ::pwrite(copy, known.data(), known.size(), 0) > 0 ? ::dup3(copy, descriptor, flags & O_CLOEXEC) : 0;
    ::close(copy);
  }
  return descriptor;
}

bool may_need_copy(int descriptor, int flags) {
  return descriptor >= 0 && has_known_pids() && (flags & (O_ACCMODE | O_PATH)) == O_RDONLY;
}

int open_in_known_pids(const char* path, int flags, mode_t mode) {
  const int descriptor = original<open_in_known_pids>(path, flags, mode);
  return may_need_copy(descriptor, flags) ? substitute(descriptor, path, flags) : descriptor;
}

int openat_in_known_pids(int directory, const char* path, int flags, mode_t mode) {
  const int descriptor = original<openat_in_known_pids>(directory, path, flags, mode);
  return may_need_copy(descriptor, flags) ? substitute(descriptor, path, flags) : descriptor;
}

}  // namespace

Redirections process_listing_redirections() {
  return {redirect_to<read_directory_in_known_pids>("readdir"), redirect_to<open_in_known_pids>("open"),
          redirect_to<openat_in_known_pids>("openat")};
}

}  // namespace ductile::image
