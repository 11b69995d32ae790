// The calls that name a file by its path.

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "os/new_kernel_calls.hpp"
#include "undo/hook/descriptor_cache.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/recorder_link.hpp"

namespace ductile::undo::hook {
namespace {

using Path = std::array<char, PATH_MAX>;

/// Which arguments of a call hold a path, and the directory from which it starts.
struct PathArgument {
  static constexpr std::int8_t absent = -1;

  std::int8_t directory = absent;
  std::int8_t path = absent;
};

enum class Effect : std::uint8_t { none, open, truncate, touch, create, remove, link, rename, execute };

struct PathCall {
  short number;
  Effect effect;
  PathArgument first;
  PathArgument second;
};

constexpr PathArgument plain{.path = 0};
constexpr PathArgument relative{0, 1};

constexpr PathCall path_calls[] = {
    {SYS_openat, Effect::open, relative},
    {os::new_call::openat2, Effect::open, relative},
    {SYS_truncate, Effect::truncate, plain},
    {SYS_fchmodat, Effect::touch, relative},
    {os::new_call::fchmodat2, Effect::touch, relative},
    {SYS_fchownat, Effect::touch, relative},
    {SYS_setxattr, Effect::touch, plain},
    {SYS_lsetxattr, Effect::touch, plain},
    {SYS_removexattr, Effect::touch, plain},
    {SYS_lremovexattr, Effect::touch, plain},
    {SYS_utimensat, Effect::touch, relative},
    {SYS_mkdirat, Effect::create, relative},
    {SYS_mknodat, Effect::create, relative},
    {SYS_symlinkat, Effect::create, {1, 2}, plain},
    {SYS_unlinkat, Effect::remove, relative},
    {SYS_linkat, Effect::link, relative, {2, 3}},
    {SYS_renameat, Effect::rename, relative, {2, 3}},
    {SYS_renameat2, Effect::rename, relative, {2, 3}},
    {SYS_execve, Effect::execute, plain},
    {SYS_execveat, Effect::execute, relative},
    {SYS_newfstatat, Effect::none, relative},
    {SYS_statx, Effect::none, relative},
    {SYS_statfs, Effect::none, plain},
    {SYS_faccessat, Effect::none, relative},
    {os::new_call::faccessat2, Effect::none, relative},
    {SYS_readlinkat, Effect::none, relative},
    {SYS_getxattr, Effect::none, plain},
    {SYS_listxattr, Effect::none, plain},
    {SYS_chdir, Effect::none, plain},
#if defined(SYS_open)
    // Newer kinds of processor have only the forms that take a directory.
    {SYS_open, Effect::open, plain},
    {SYS_chmod, Effect::touch, plain},
    {SYS_chown, Effect::touch, plain},
    {SYS_lchown, Effect::touch, plain},
    {SYS_utime, Effect::touch, plain},
    {SYS_utimes, Effect::touch, plain},
    {SYS_mkdir, Effect::create, plain},
    {SYS_mknod, Effect::create, plain},
    {SYS_symlink, Effect::create, {.path = 1}, plain},
    {SYS_unlink, Effect::remove, plain},
    {SYS_rmdir, Effect::remove, plain},
    {SYS_link, Effect::link, plain, {.path = 1}},
    {SYS_rename, Effect::rename, plain, {.path = 1}},
    {SYS_stat, Effect::none, plain},
    {SYS_lstat, Effect::none, plain},
    {SYS_access, Effect::none, plain},
    {SYS_readlink, Effect::none, plain},
#endif
};
constexpr CallIndex path_call_index(path_calls);

/// The third argument of openat2.
struct OpeningRules {
  static constexpr std::uint64_t in_root = 0x10;

  std::uint64_t flags;
  std::uint64_t mode;
  std::uint64_t resolve;
};

struct Place {
  int directory;
  const char* path;
  /// Whether the directory stands for "/" in the path and its symbolic links.
  bool is_root;

  Place(const Call& call, PathArgument argument)
      : directory(argument.directory != PathArgument::absent ? call.integer(argument.directory) : AT_FDCWD),
        path(argument.path != PathArgument::absent ? call.pointer<const char>(argument.path) : nullptr),
        is_root(call.number == os::new_call::openat2 && call.arguments[2] != 0 &&
                (call.pointer<const OpeningRules>(2)->resolve & OpeningRules::in_root) != 0) {}

  long examine(struct stat& status, int flags) const {
    if (is_root) {
      const OwnDescriptor file(pin());
      return file ? system_call(SYS_fstat, file.get(), &status) : file.get();
    }
    return system_call(SYS_newfstatat, directory, path, &status, flags);
  }

  bool exists() const {
    struct stat status {};
    return examine(status, AT_SYMLINK_NOFOLLOW) == 0;
  }

  /// Opens the path with O_PATH. Closing such a descriptor, unlike any other, leaves the process's locks on
  /// the file alone.
  long pin() const { return open_path(path, 0); }

  long open_path(const char* name, std::uint64_t flags) const {
    const OpeningRules rules{O_PATH | O_CLOEXEC | flags, 0, OpeningRules::in_root};
    return is_root ? system_call(os::new_call::openat2, directory, name, &rules, sizeof rules)
                   : system_call(SYS_openat, directory, name, rules.flags);
  }

  /// Opens the directory that holds the path's last name, and copies that name.
  [[gnu::noinline]] long pin_parent(std::array<char, NAME_MAX + 1>& name) const {
    Path parent;
    std::size_t end = append(parent, 0, path);
    while (end > 1 && parent[end - 1] == '/') {
      parent[--end] = '\0';
    }
    while (end > 0 && parent[end - 1] != '/') {
      --end;
    }
    append(name, 0, &parent[end]);
    append(parent, end, ".");
    return open_path(parent.data(), O_DIRECTORY);
  }
};

/// A lack of descriptors makes the log miss a change. Any other failure to open a path also fails the
/// program's own call.
bool is_usable(const ChangeScope& scope, const OwnDescriptor& opened) {
  if (opened.get() == -EMFILE || opened.get() == -ENFILE) {
    scope.note_missed_change();
  }
  return static_cast<bool>(opened);
}

/// These two return the errno with which the call must fail, or 0.
int log_file(const ChangeScope& scope, Request::Kind kind, const Place& place, std::uint64_t offset = 0) {
  const OwnDescriptor file(place.pin());
  return is_usable(scope, file) ? scope.ask({.kind = kind, .offset = offset}, file.get()).error : 0;
}

int log_names(const ChangeScope& scope, Request::Kind kind, const Place& first,
              const Place* second = nullptr) {
  Request request{kind};
  const OwnDescriptor one(first.pin_parent(request.names[0]));
  const OwnDescriptor other(second != nullptr ? second->pin_parent(request.names[1]) : -1);
  const bool is_possible = is_usable(scope, one) && (second == nullptr || is_usable(scope, other));
  return is_possible ? scope.ask(request, one.get(), other.get()).error : 0;
}

int log_change(const ChangeScope& scope, const Call& call, const PathCall& shape) {
  using Kind = Request::Kind;
  const Place first(call, shape.first);
  const Place second(call, shape.second);
  switch (shape.effect) {
    case Effect::truncate:
      return call.arguments[1] >= 0 ? log_file(scope, Kind::resize, first, call.arguments[1]) : 0;
    case Effect::touch:
      return log_file(scope, Kind::touch, first);
    case Effect::create:
      return first.exists() ? 0 : log_names(scope, Kind::change_name, first);
    case Effect::remove:
      return first.exists() ? log_names(scope, Kind::change_name, first) : 0;
    case Effect::link:
      log_file(scope, Kind::touch, first);
      return second.exists() ? 0 : log_names(scope, Kind::change_name, second);
    default:
      return first.exists() ? log_names(scope, Kind::rename, first, &second) : 0;
  }
}

std::optional<long> open_with_change(const Call& call, const PathCall& shape) {
  const auto* rules = call.number == os::new_call::openat2 ? call.pointer<const OpeningRules>(2) : nullptr;
  const int flags = rules != nullptr ? static_cast<int>(rules->flags) : call.integer(shape.first.path + 1);
  if ((flags & (O_CREAT | O_TRUNC)) == 0 || (flags & O_PATH) != 0) {
    return std::nullopt;
  }
  const ChangeScope scope;
  const Place place(call, shape.first);
  struct stat status {};
  const long found = place.examine(status, 0);
  if (found == 0 && !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  int error = 0;
  if (scope.generation() != 0 && found == -ENOENT && (flags & O_CREAT) != 0) {
    error = log_names(scope, Request::Kind::create, place);
  } else if (scope.generation() != 0 && found == 0 && (flags & (O_TRUNC | O_EXCL)) == O_TRUNC) {
    error = log_file(scope, Request::Kind::resize, place);
  }
  return error != 0 ? -error : scope.carry_out(call);
}

void log_execution(const Call& call, const PathCall& shape) {
  const ChangeScope scope;
  const auto log_program = [&](long pinned) {
    const OwnDescriptor file(pinned);
    return is_usable(scope, file) ? scope.ask({Request::Kind::execute}, file.get()) : Reply{};
  };
  if (scope.generation() == 0) {
    return;
  }
  const Place place(call, shape.first);
  const bool is_loader =
      log_program(*place.path != '\0' ? place.pin()
                                      : system_call(SYS_fcntl, place.directory, F_DUPFD_CLOEXEC, 0))
          .file != 0;
  if (const char* program = is_loader ? find_program_of_loader(call) : nullptr) {
    log_program(system_call(SYS_openat, AT_FDCWD, program, O_PATH | O_CLOEXEC));
  }
}

long carry_out_at_place(const Call& call, const PathCall& shape, long (*proceed)(const Call&)) {
  if (shape.effect == Effect::none) {
    return enter_kernel(call);
  }
  if (shape.effect == Effect::open) {
    const std::optional<long> changed = open_with_change(call, shape);
    const long descriptor = changed ? *changed : proceed(call);
    forget_descriptor(descriptor);
    return descriptor;
  }
  if (shape.effect == Effect::execute) {
    log_execution(call, shape);
    return execute_with_hook(call);
  }
  const ChangeScope scope;
  const int error = scope.generation() != 0 ? log_change(scope, call, shape) : 0;
  return error != 0 ? -error : scope.carry_out(call);
}

/// What follows the directory `root` in the path, or null if it lies elsewhere.
const char* below(const char* path, const char* root) {
  const char* rest = after(path, root);
  return rest != nullptr && (*rest == '/' || *rest == '\0') ? rest : nullptr;
}

/// The longest root that matches decides, since a copy may lie within its original, or the other way round.
void follow_move(Call& call, PathArgument argument, Path& buffer) {
  const char* path = Place(call, argument).path;
  const char* present = recorder_info().roots.data();
  const char* best_root = nullptr;
  const char* best_rest = path;
  for (const char* root = present; path != nullptr && *root != '\0'; root += length_of(root) + 1) {
    if (const char* rest = below(path, root); rest != nullptr && rest > best_rest) {
      best_root = root;
      best_rest = rest;
    }
  }
  if (best_root != nullptr && best_root != present) {
    append(buffer, append(buffer, 0, present), best_rest);
    call.arguments[argument.path] = reinterpret_cast<long>(buffer.data());
  }
}

/// Takes the number off the start of `rest`, and appends the kernel's pid for it. Returns whether that
/// differs.
bool append_real_pid(Path& buffer, std::size_t& length, const char*& rest) {
  pid_t known = 0;
  for (; *rest >= '0' && *rest <= '9' && known < 100'000'000; ++rest) {
    known = 10 * known + (*rest - '0');
  }
  const pid_t real = known != 0 ? pid_translation.real_pid_of(known) : 0;
  std::array<char, 12> digits{};
  char* first = &digits.back();
  for (pid_t left = real; left > 0; left /= 10) {
    *--first = static_cast<char>('0' + left % 10);
  }
  length = append(buffer, length, first);
  return real != known;
}

/// A restored program knows its old pid, and may use that to report its own memory use.
/// Another process may have that pid by now, so the library's own paths start with "/proc/./".
bool try_to_follow_pid(Call& call, PathArgument argument, Path& buffer) {
  const char* rest = after(Place(call, argument).path, "/proc/");
  std::size_t length = append(buffer, 0, "/proc/");
  if (rest == nullptr || pid_translation.real_pid_of == nullptr || !append_real_pid(buffer, length, rest)) {
    return false;
  }
  // A main thread's id is its process's.
  if (const char* thread = after(rest, "/task/")) {
    length = append(buffer, length, "/task/");
    append_real_pid(buffer, length, rest = thread);
  }
  append(buffer, length, rest);
  call.arguments[argument.path] = reinterpret_cast<long>(buffer.data());
  return true;
}

[[gnu::noinline]] long carry_out_after_move(Call call, const PathCall& shape, long (*proceed)(const Call&)) {
  Path first;
  Path second;
  if (!try_to_follow_pid(call, shape.first, first)) {
    follow_move(call, shape.first, first);
  }
  follow_move(call, shape.second, second);
  return carry_out_at_place(call, shape, proceed);
}

}  // namespace

bool takes_path(long number) {
  return path_call_index.find(number) != nullptr;
}

bool changes_by_path(long number) {
  return takes_path(number) && path_call_index.find(number)->effect != Effect::none;
}

long intercept_by_path(const Call& call, long (*proceed)(const Call&)) {
  const PathCall& shape = *path_call_index.find(call.number);
  if (Place(call, shape.first).path == nullptr) {
    // `futimens` names its file by a descriptor and a null path. The other calls fail on a null path.
    const std::optional<long> result = intercept_by_descriptor(call);
    return result ? *result : enter_kernel(call);
  }
  const bool is_in_proc =
      pid_translation.real_pid_of != nullptr && after(Place(call, shape.first).path, "/proc/") != nullptr;
  const bool may_have_moved =
      (recorder_info().roots[0] != '\0' || is_in_proc) && !Place(call, shape.first).is_root;
  return may_have_moved ? carry_out_after_move(call, shape, proceed)
                        : carry_out_at_place(call, shape, proceed);
}

}  // namespace ductile::undo::hook
