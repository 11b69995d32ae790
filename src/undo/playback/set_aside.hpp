#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <string>

#include "base/ids.hpp"
#include "os/system_error.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// The folder in which a restart keeps what it removes or overwrites. A file lies there under its path from
/// the run directory, or else under its whole path. What is there is never replaced, so a restart that is
/// repeated after a kill loses nothing.
class SetAside {
 public:
  SetAside(std::string folder, std::string root) : folder_(std::move(folder)), root_(std::move(root)) {}

  /// Where the copy that `copy` makes under this name is, if there is one.
  std::optional<std::string> find_copy(const std::string& name) const {
    for (const std::string& place : {place_of(name), place_of(name) + partial_suffix}) {
      if (examine(place)) {
        return place;
      }
    }
    return std::nullopt;
  }

  /// Keeps a copy of the file at `source` under the name. Of a large file, only these ranges are copied, to
  /// the same offsets in a sparse file whose name says so.
  void copy(const std::string& source, const std::string& name, const RangeSet& ranges) {
    if (find_copy(name)) {
      return;
    }
    const std::string place = place_of(name);
    create_parents(place);
    const OpenFile original(source, O_RDONLY, name);
    const std::uint64_t size = original.status().stamp.size;
    if (size <= largest_whole_copy || ranges.gaps_in({0, size}).empty()) {
      return copy_durably(source, place);
    }
    const std::string unfinished = parent_of(place) + "/.ductile-parts";
    const OpenFile parts(unfinished, O_WRONLY | O_CREAT | O_TRUNC, place);
    for (const Range range : ranges.list()) {
      parts.copy_from(original, {range.start, std::min(range.end, size)});
    }
    parts.resize(size);
    parts.sync();
    os::check(::rename(unfinished.c_str(), (place + partial_suffix).c_str()),
              fmt::format("create '{}'", place));
  }

  /// Takes the file or link away from its place.
  void move(const std::string& path) {
    // The file may have taken the place of a directory whose files have been set aside.
    const bool is_taken = S_ISDIR(examine(place_of(path)).value_or(FileStatus()).mode);
    const std::string place = place_of(path) + (is_taken ? ".file" : "");
    const std::optional<FileStatus> status = examine(path);
    if (!examine(place)) {
      create_parents(place);
      // A file that has another hard link is copied, since it could change through that link.
      if (status->links == 1 && ::rename(path.c_str(), place.c_str()) == 0) {
        return;
      }
      if (S_ISREG(status->mode)) {
        copy_durably(path, place);
      } else if (std::error_code ignored; S_ISLNK(status->mode)) {
        std::filesystem::copy_symlink(path, place, ignored);
      }
      sync();
    }
    os::check(::unlink(path.c_str()), fmt::format("remove '{}'", path));
  }

  /// Makes the names in the folder durable.
  void sync() { std::ranges::for_each(std::exchange(unsynced_, {}), make_durable); }

 private:
  static constexpr Bytes largest_whole_copy = 64 * mebibyte;
  static constexpr const char* partial_suffix = ".changed-parts";

  std::string place_of(const std::string& name) const {
    return folder_ + path_below(name, root_).value_or(name);
  }

  void create_parents(const std::string& place) {
    const std::string parent = parent_of(place);
    if (!examine(parent)) {
      create_parents(parent);
      // Another host may be setting files aside too.
      if (::mkdir(parent.c_str(), 0700) != 0 && errno != EEXIST) {
        os::fail_with_errno(fmt::format("create '{}'", parent));
      }
    }
    unsynced_.insert(parent);
  }

  std::string folder_;
  std::string root_;
  std::set<std::string> unsynced_;
};

}  // namespace ductile::undo
