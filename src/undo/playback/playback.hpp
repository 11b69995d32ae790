#pragma once

#include <string>
#include <vector>

#include "image/format.hpp"
#include "undo/log/written_file.hpp"
#include "undo/playback/history.hpp"
#include "undo/playback/set_aside.hpp"

namespace ductile::undo {

/// A file or directory that ranks had open at the checkpoint.
struct NeededFile {
  std::string path;
  /// The strongest of the job's uses.
  image::FileAccess access{};
  /// The stamps that the ranks found. They differ if hosts wrote their data back at different times. A time
  /// is 0 for a file whose time says nothing about its contents, such as a directory.
  std::vector<Stamp> stamps;
};

/// One process's part in taking the job's files back to a checkpoint.
struct PlaybackOrder {
  /// The scope's folder is empty for ranks that keep no log, which are those of link version 2. What was
  /// appended to the files that they were writing is then cut off.
  PlaybackScope scope;
  std::vector<NeededFile> needed;
  /// The files that the job had written by the checkpoint, as far as this process is to check them.
  std::vector<WrittenFile> written;
  /// The named shared memory that the checkpoint holds, and can bring back if it is gone.
  std::set<std::string> carried;
  /// The folder for what is set aside.
  std::string aside;
  /// Whether the run directory has been copied or moved since the checkpoint.
  bool has_moved = false;
  /// The files to which mpiexec writes the ranks' output, with their sizes at the checkpoint.
  std::map<std::string, std::uint64_t> output_sizes;
  /// Whether changes that cannot be taken back give a warning, and no refusal.
  bool accepts_changes = false;
};

/// Fails on a change that cannot be taken back, unless the user accepts such changes. Then it returns the
/// warning.
std::string refuse_unless_accepted(const PlaybackOrder& order, const std::string& change);

/// Takes the job's files back to a checkpoint. A playback may be killed at any moment, and done again.
class Playback {
 public:
  /// Changes nothing. Fails, with the cause, unless the files can be made what they were.
  explicit Playback(PlaybackOrder order);

  const History& history() const { return history_; }
  /// What the user should hear of others' changes that do not keep the job from going on.
  const std::vector<std::string>& warnings() const { return warnings_; }
  bool has_work() const {
    return !history_.paths.empty() || !foreign_tails_.empty() || !missing_.empty() || has_links_to_redirect();
  }

  /// Returns the paths of which anything has been set aside. LogSegments::begin_return must come first.
  std::vector<std::string> carry_out();

 private:
  // checks.cpp
  void add_cuts();
  void cut_later(const std::string& path, std::uint64_t size);
  void refuse(const std::string& change) { warnings_.push_back(refuse_unless_accepted(order_, change)); }
  void refuse_foreign_change(const std::string& path, const char* verb);
  void check_path(const std::string& path, PathHistory& history);
  void check_foreign_change(const std::string& path, PathHistory& history, const FileStatus& present);
  void check_witnesses(const std::string& path, const PathHistory& history);
  void check_needed(const NeededFile& file);
  void check_missing(const NeededFile& file);
  void check_unfollowed_changes();
  bool has_lost_times() const { return order_.scope.is_copied && !order_.scope.keeps_times; }
  /// How the path is going to be after the playback.
  std::optional<Stamp> predict(const std::string& path) const;
  void find_linked_files();
  /// The same for a file that the job has changed under any of its several names, and nothing else has since.
  std::optional<Stamp> predict_by_other_name(const FileStatus& present) const;
  /// Examines the path. Returns nothing if it is absent, or could be reached only through a link that the job
  /// has put in a directory's place.
  std::optional<FileStatus> look_at(const std::string& path) const;

  // closed_files.cpp
  void check_closed_files();
  bool has_changed(const WrittenFile& file, const FileStatus& present) const;
  void refuse_change_in_copy(const std::string& path);
  bool is_known_log(const std::string& path) const;

  // shared_logs.cpp
  enum class OtherWriters : std::uint8_t { none, appenders, editor };
  /// Who else has changed the file. If the job's bytes have moved, the history gets their present places.
  OtherWriters find_other_writers(const std::string& path, PathHistory& history, bool is_own) const;
  void check_appended_file(const std::string& path, PathHistory& history, bool is_own);
  void remove_own_appends(const std::string& path, const PathHistory& history);

  // playback.cpp
  void set_contents_aside(const std::string& path, const PathHistory& history);
  void remove_new_entry(const std::string& path, const PathHistory& history);
  void bring_back_name(const std::string& path, const PathHistory& history);
  void bring_back_contents(const std::string& path, const PathHistory& history);
  void finish_directories() const;
  bool has_links_to_redirect() const { return order_.scope.has_shared_files && order_.has_moved; }
  /// Redirects the symbolic links in a moved run directory that lead to its old place.
  void redirect_links();

  PlaybackOrder order_;
  History history_;
  SetAside aside_;
  /// Whether an earlier try may have changed files.
  bool is_repeated_ = false;
  std::vector<std::string> warnings_;

  /// The files to which both the job and someone else have appended, locked against other restarts.
  std::map<std::string, OpenFile> shared_logs_;
  /// The files whose tail someone else has added and the job is going to overwrite, with their old sizes.
  std::map<std::string, std::uint64_t> foreign_tails_;
  /// The device and inode of each kept file, and whether someone else has given it a name of their own.
  std::map<std::pair<std::uint64_t, std::uint64_t>, bool> kept_;
  /// For `predict_by_other_name`, by device and inode.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Stamp> linked_;
  /// The files whose foreign changes the user has accepted.
  std::set<std::string> accepted_;
  /// The files that ranks had open for writing, and that come back empty.
  std::vector<std::string> missing_;
  std::set<std::string> set_aside_;
};

}  // namespace ductile::undo
