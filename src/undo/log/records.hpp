#pragma once

// What an undo log holds. docs/internals/formats.md describes the file. Later releases must read it, so a
// change to these fields needs a new version and a reader for the old one.
//
// A record tells what was there before a change, and not what the change is. So the oldest record about a
// name or a byte is the one that counts, and it does not matter whether the change has come to pass.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "undo/log/range_set.hpp"

namespace ductile::undo {

inline constexpr std::uint32_t log_version = 1;

/// The flag of mpiexec with which a job returns although not all changes to files can be taken back.
inline constexpr const char* acceptance_flag = "--accept-file-changes";

/// Tells a file from others on all hosts. Device numbers differ between hosts, so `volume` is the file
/// system's top directory.
struct FileId {
  std::string volume;
  std::uint64_t inode = 0;
  /// The time of the file's creation, or 0 where the file system does not keep it.
  std::int64_t birth = 0;

  auto operator<=>(const FileId&) const = default;
};

/// Shows whether a file has changed. Times are in nanoseconds since 1970.
struct Stamp {
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::uint64_t inode = 0;

  auto operator<=>(const Stamp&) const = default;
};

/// The first record.
struct OpeningRecord {
  std::uint32_t version = log_version;
  std::string host;
  /// Where the run directory was.
  std::string root;
  /// The FileStatus::identity of the checkpoint directory. If the directory has another now, the log is a
  /// copy.
  std::uint64_t directory_identity = 0;
};

/// What the recorder found at a path, for a NameRecord or a FileRecord.
struct PathState {
  std::string path;
  /// Whether only the recorder's host sees the path.
  bool is_local = false;
  /// As in `stat`, and 0 if nothing is there.
  std::uint32_t mode = 0;
  FileId id;
  Stamp stamp;
};

/// What a file has besides its contents and times.
struct Attributes {
  std::uint32_t mode = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  std::map<std::string, std::string> extended;
};

/// What a name meant before it was made, removed or replaced.
struct NameRecord {
  PathState found;
  /// Where a symbolic link leads. For a file, the name in the log's folder under which it is kept.
  std::string target;
  /// Whether the kept file is a copy, which later changes do not reach, rather than a hard link.
  bool is_copy = false;
  /// Only a directory's attributes are kept here.
  std::optional<Attributes> attributes;
};

/// A file before the first change of its contents or attributes. FileRecords are numbered from 0 in each log.
struct FileRecord {
  PathState found;
  /// False if this segment has already logged the file's removal. The path then means nothing.
  bool has_name = true;
};

/// Old bytes of a file.
struct RangeRecord {
  enum class Kind : std::uint8_t {
    /// The bytes follow the record.
    bytes,
    zeros,
    /// The file is younger than the checkpoint, and so was taken for one that another host's ranks have made.
    unsaved,
  };

  std::uint32_t file = 0;
  Range range;
  Kind kind{};
  std::uint64_t checksum = 0;
};

/// A file's attributes before the first change of any.
struct AttributeRecord {
  std::uint32_t file = 0;
  Attributes old;
};

/// The checksums of parts of a file that the job is about to overwrite elsewhere. The file's time then no
/// longer shows another writer's change, and these do.
struct WitnessRecord {
  struct Part {
    Range range;
    std::uint64_t checksum = 0;
  };

  std::uint32_t file = 0;
  std::vector<Part> parts;
};

/// The job has run a program into which the hook cannot get.
struct UnseenProgram {
  std::string path;
  /// As in "is static".
  std::string cause;
};

/// Makes the records since the previous SequenceNumber count, and orders them among those of other hosts.
struct SequenceNumber {
  std::uint64_t number = 0;
};

/// Bytes that a host's ranks have appended with no other writer's in between.
struct AppendedRun {
  Range range;
  /// The run's first bytes, if they are known, and the checksum of its last bytes.
  std::string head;
  std::optional<std::uint64_t> tail;
  /// Whether the file had grown by more than the host's ranks had appended.
  bool follows_other_writer = false;

  bool operator==(const AppendedRun&) const = default;
};

/// How far one of a file's runs has come, in case there is never a Seal. This record needs no SequenceNumber.
struct RunRecord {
  std::uint32_t file = 0;
  std::uint32_t index = 0;
  AppendedRun run;
  /// How much the host's ranks had appended to the file by then.
  std::uint64_t appended = 0;
};

/// Tells when the host's ranks leave a file alone, so that a change in that time is known to be another
/// writer's. This record needs no SequenceNumber.
struct IdleRecord {
  enum class State : std::uint8_t {
    /// The file has the stamp, and the ranks are not changing it.
    idle,
    /// The ranks are about to change the file again, and it still has that stamp.
    resumed,
    /// The ranks are about to change the file again, but it has been changed or replaced meanwhile.
    disturbed,
  };

  std::string path;
  State state{};
  Stamp stamp;
  /// The time of the inode's last change.
  std::int64_t changed = 0;
};

/// What a host's ranks have added to a file.
struct AppendSummary {
  /// Whether the ranks have done anything but append. Then the other fields do not count.
  bool is_reshaped = false;
  std::uint64_t appended = 0;
  std::vector<AppendedRun> runs;
  std::uint64_t final_size = 0;
  /// The checksum of the file's last bytes, to tell a later append from an edit.
  std::uint64_t final_checksum = 0;
};

/// The last record, unless the recorder was killed: how the host's ranks have left the files.
struct Seal {
  std::map<std::string, Stamp> stamps;
  /// One summary for each FileRecord.
  std::vector<AppendSummary> summaries;
  /// The paths at which the job has done more than create a file.
  std::set<std::string> displaced;
};

using Record = std::variant<OpeningRecord, NameRecord, FileRecord, RangeRecord, AttributeRecord,
                            UnseenProgram, SequenceNumber, RunRecord, IdleRecord, Seal, WitnessRecord>;

}  // namespace ductile::undo
