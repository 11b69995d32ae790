#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "undo/log/log_file.hpp"
#include "undo/log/volumes.hpp"
#include "undo/protocol.hpp"
#include "undo/record/append_tracker.hpp"
#include "undo/record/idle_watch.hpp"
#include "undo/record/recording.hpp"

namespace ductile::undo {

/// Logs one host's changes in one segment. Each `before` function is about a change that must wait for the
/// next `commit`. Any failure leaves the log incomplete.
class Recorder : Pinned {
 public:
  /// Takes the table's TrackedFiles over. `segment_date` is on the clock of the log's file system.
  Recorder(HookTable& table, Recording recording, std::int64_t segment_date);

  /// A regular file that a process has open, or has named.
  struct Target {
    const os::Descriptor& file;
    FileStatus status;
    std::string path;
  };

  /// Takes a hook's request about the target, which has come on `socket`. Returns the offset of the target's
  /// TrackedFile in the table, or 0 if the target needs no log.
  std::uint32_t before_change(const Target& target, const Request& request, const os::Descriptor& socket);
  void before_mapping(const Target& target, Range range);

  void before_creation(const std::string& path);
  void before_name_change(const std::string& path);
  void before_rename(const std::string& source, const std::string& target);
  /// Says why the program's changes cannot be seen, if so, and if this is its first run.
  std::optional<std::string> examine_new_program(const Target& program);
  void add_unseen_program(const UnseenProgram& program);

  /// Makes the new records durable, and lets the hooks see what they cover.
  void commit(FunctionRef<std::uint64_t()> take_sequence_number);
  /// Ends the log. Call this once no process can change a file under this segment any more.
  void seal();

  /// What mpiexec has yet to hear of the job's files, for its list of them.
  std::vector<WrittenFile> take_news() { return std::exchange(news_, {}); }

  /// Logs the files that have not been used since the last call.
  void look_for_idle_files();
  /// Gives a sign of life, and makes it durable how far the runs have come.
  void touch();
  void discard() const;

 private:
  struct File {
    std::uint32_t number = 0;
    std::string path;
    std::uint64_t old_size = 0;
    /// Whether another host's ranks have, by all signs, made the file since the checkpoint.
    bool is_young = false;
    bool are_attributes_saved = false;
    bool has_witnesses = false;
    bool is_mapped = false;
    bool is_reused = false;
    pid_t first_writer = 0;
    bool has_own_slot = false;
    std::uint32_t slot = 0;
    RangeSet saved;
    /// Present if the file has a slot of its own.
    std::optional<AppendTracker> appends;
  };

  /// Returns null if the target needs no log.
  File* track(const Target& target);
  std::optional<std::string> find_name(const Target& target, const FileId& id) const;
  void assign_slot(File& file);
  TrackedFile& slot_of(const File& file) const { return table_.at<TrackedFile>(file.slot); }
  void log_runs();
  void add_news(const std::string& path, WrittenFile::Use use, bool is_reused);
  void add_news(const File& file);
  /// A process is about to write through a descriptor that it has not used in this segment.
  void note_first_write(File& file, pid_t writer);
  void save_attributes(File& file, const Target& target);
  void before_overwriting(File& file, const Target& target, Range range);
  void take_witnesses(const File& file, const Target& target);
  void save(File& file, const Target& target, Range range);
  void save_bytes(const File& file, const OpenFile& source, Range range);
  void publish(const File& file, Range range);

  /// Logs what is at the path, and keeps the file that is there.
  void log_name(const PathState& found);
  bool may_be_foreign(const PathState& found) const;
  void before_move_of_contents(const std::string& directory, const std::string& target);
  bool is_own(const std::string& path) const;
  PathState describe(const std::string& path, const std::optional<FileStatus>& status);
  void add(const Record& record, std::span<const std::byte> payload = {});

  HookTable& table_;
  Recording recording_;
  std::int64_t segment_date_;
  FileStatus directory_;
  std::string name_;
  std::optional<LogWriter> log_;

  Volumes volumes_;
  std::map<FileId, File> files_;
  std::set<std::string> names_;
  std::set<std::string> displaced_;
  std::set<std::string> programs_;
  std::multimap<FileId, std::string> kept_;
  /// The files that the job has made without a name, and then linked.
  std::set<FileId> linked_;
  std::vector<WrittenFile> news_;
  std::uint64_t table_used_;
  std::uint64_t witnessed_ = 0;
  IdleWatch idle_watch_;

  // What has been added since the last `commit`.
  bool needs_sequence_number_ = false;
  bool needs_sync_ = false;
  bool has_kept_file_ = false;
  std::vector<std::pair<const File*, Range>> unpublished_;
};

}  // namespace ductile::undo
