#include "launcher/direct/child_rank.hpp"

#include <filesystem>

namespace ductile::launcher {
namespace {

/// A checkpoint takes the ranks of a host that have inherited one file to share their place in it. Tasks may
/// have opened it each for itself.
std::string find_inherited_file() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    const int flags = ::fcntl(number, F_GETFL);
    if (struct stat status{}; number > STDERR_FILENO && ::fcntl(number, F_GETFD) == 0 &&
                              ::fstat(number, &status) == 0 && S_ISREG(status.st_mode) &&
                              (flags & O_APPEND) == 0 &&
                              ((flags & O_ACCMODE) != O_RDONLY || status.st_size > 0)) {
      return fmt::format(
          "its task was started with '{}' open, as descriptor {}; let the program open that itself",
          std::filesystem::read_symlink(entry.path()).string(), number);
    }
  }
  return {};
}

}  // namespace

ChildRank::ChildRank(const SpawnContext& spawn_context, PortableProgram program, Ended ended)
    : spawn_context_(spawn_context),
      program_(std::move(program)),
      ended_(std::move(ended)),
      obstacle_(find_inherited_file()) {}

RankStarted ChildRank::start(const StartRank& order, std::map<int, PassedDescriptor> passed) {
  ResolvedProgram program;
  if (order.restorer.empty()) {
    program = resolve_here(program_, order.library_folder);
  } else {
    program.spec = {.executable = order.restorer.front(), .command = order.restorer};
  }
  for (const auto& [name, value] : order.variables) {
    program.environment[name] = value;
  }
  passed_ = std::move(passed);
  for (auto& [number, descriptor] : passed_) {
    descriptor.file = os::Descriptor(os::check(
        ::fcntl(descriptor.file.get(), F_DUPFD_CLOEXEC, std::max(passed_.rbegin()->first, STDERR_FILENO) + 1),
        "keep a descriptor for a rank"));
    program.spec.descriptors[number] = descriptor.file.get();
  }
  const os::Descriptor input =
      passed_.contains(STDIN_FILENO) ? passed_.at(STDIN_FILENO).file.duplicate() : open_input(order);
  const std::array streams{input.get(), output_.descriptor(), errors_.descriptor()};
  const pid_t pid = spawn(program.spec, program.environment, streams, spawn_context_.inherited_state);
  std::erase_if(passed_, [](const auto& entry) { return !entry.second.is_kept; });
  running_.insert(pid);
  return {.pid = pid, .streams = identify(streams)};
}

os::Descriptor ChildRank::open_input(const StartRank& order) {
  // A program may seek in a file. A restored rank opens it again by itself.
  if (const std::optional<InputFile> file = describe_input_file(STDIN_FILENO)) {
    if (os::Descriptor own = open_input_file(*file); own && order.input_position == 0) {
      return own;
    }
  }
  if (!input_) {
    input_.emplace(spawn_context_.loop, [] {
      fail(ErrorClass::other,
           "a rank had read more standard input than its task is given now; give the restart the same input "
           "again, from its start");
    });
  }
  return input_->open_at(order.input_position);
}

void ChildRank::note_end(const RankEnded& child) {
  if (running_.erase(child.pid) > 0) {
    ended_(child);
  }
}

void ChildRank::clear() {
  spawn_context_.reaper.kill_descendants();
  running_.clear();
}

}  // namespace ductile::launcher
