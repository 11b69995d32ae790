#include "launcher/checkpoint/moves.hpp"

#include <algorithm>
#include <filesystem>

#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

std::uint64_t inode_of(const std::string& path) {
  return undo::examine(path).value_or(undo::FileStatus()).stamp.inode;
}

/// Whether `copy` has an entry of `original` besides the checkpoints, or `original` has no such entry.
/// Otherwise only the checkpoints have been moved.
bool is_copy_of(const std::string& original, const std::string& copy, const std::string& directory) {
  bool has_other_entries = false;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(original, error)) {
    const std::string counterpart = copy + '/' + entry.path().filename().string();
    if (!undo::path_below(directory, counterpart) && !undo::path_below(copy, entry.path().native())) {
      if (undo::examine(counterpart)) {
        return true;
      }
      has_other_entries = true;
    }
  }
  return !has_other_entries;
}

/// A flag's value may hold a path anywhere, as in "dir=/scratch/logs:nocopy".
void replace_root(std::string& text, const std::string& old_root, const std::string& root) {
  for (std::size_t at = 0; (at = text.find(old_root, at)) != std::string::npos; ++at) {
    const std::size_t end = at + old_root.size();
    if ((at == 0 || text[at - 1] == '=' || text[at - 1] == ':') &&
        (end == text.size() || text[end] == '/' || text[end] == ':')) {
      text.replace(at, old_root.size(), root);
      at += root.size();
    }
  }
}

void move_launch(SavedLaunch& launch, const std::string& root) {
  const std::string old_root = launch.relocation.root;
  const auto move = [&](std::string& text) { replace_root(text, old_root, root); };
  std::ranges::for_each(launch.flags, move);
  for (PortableProgram& program : launch.programs) {
    // The shell's name for the directory may lead through symbolic links, and the program may have kept it.
    if (const auto named = program.environment.find("PWD");
        named != program.environment.end() && program.directory == old_root && named->second != old_root) {
      launch.relocation.old_roots.push_back(std::exchange(named->second, root));
    }
    std::ranges::for_each(program.command, move);
    for (std::string* text : {&program.directory, &program.launch_directory, &program.search_path}) {
      move(*text);
    }
    for (auto& [name, value] : program.environment) {
      move(value);
    }
  }
  launch.relocation.move_to(root);
  launch.root_inode = inode_of(root);
}

}  // namespace

void note_checkpoint_directory(SavedLaunch& launch, const std::string& directory) {
  std::string root = launch.programs.front().launch_directory;
  while (root.size() > 1 && !undo::path_below(directory, root)) {
    root = undo::parent_of(root);
  }
  // The root of the file system cannot be the run directory, since it is never copied with a job.
  launch.relocation.root = root.size() > 1 ? root : launch.programs.front().launch_directory;
  launch.root_inode = inode_of(launch.relocation.root);
  launch.directory = directory;
}

bool follow_move(SavedLaunch& launch, const std::string& directory, bool has_hook) {
  const std::string old_root = launch.relocation.root;
  // A manifest of version 1 does not tell where it was written, and the default place is the likely one.
  const std::string old_directory =
      launch.directory.empty() ? old_root + directory.substr(directory.rfind('/')) : launch.directory;
  const std::optional<std::string> inner = undo::path_below(old_directory, old_root);
  const bool was_known = !std::exchange(launch.directory, directory).empty();
  if (!inner || old_directory == directory || (!was_known && !undo::examine(old_directory))) {
    return false;
  }
  std::string root = directory;
  for (auto depth = std::ranges::count(*inner, '/'); depth > 0; --depth) {
    root = undo::parent_of(root);
  }
  const bool is_original_there = !was_known || inode_of(old_root) == launch.root_inode;
  if (root == old_root || root == "/" || (is_original_there && !is_copy_of(old_root, root, directory))) {
    return false;
  }
  if (!has_hook) {
    fail(ErrorClass::other,
         "its ranks are of a release that would go on in '{}' and not in '{}'; put the run directory in the "
         "first "
         "place, and restart it there",
         old_root, root);
  }
  move_launch(launch, root);
  return true;
}

void require_true_copy(const SavedLaunch& launch, const std::string& sample) {
  const std::string& original = launch.relocation.old_roots.back();
  if (undo::examine(sample).value_or(undo::FileStatus()).links > 1 && undo::examine(original)) {
    fail(ErrorClass::other,
         "'{}' was copied by hard links, so a restart would change the files of '{}' too; copy it with `cp "
         "-a`",
         launch.relocation.root, original);
  }
}

}  // namespace ductile::launcher
