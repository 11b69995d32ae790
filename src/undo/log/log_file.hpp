#pragma once

// The file in which one host's recorder logs the changes since one checkpoint:
//
//   "DUCTUND\n" | the length that is known to be durable | records
//
// Each record is its 32-bit length, its checksum, and a Record in the encoding of base/wire.hpp. Its writer
// holds a lock on the file, and touches it every few seconds.

#include <string>
#include <vector>

#include "os/clock.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::undo {

inline constexpr std::string_view log_extension = ".log";
inline constexpr os::Nanoseconds touch_interval = 2 * os::second;

class LogWriter {
 public:
  LogWriter(const std::string& path, const OpeningRecord& opening);

  void add(const Record& record, std::span<const std::byte> payload = {});
  /// What is flushed survives a kill, and what is synced a crash of the host.
  void flush();
  void sync();
  void touch() const;
  /// Frees the space of a log that is of no use any more.
  void discard() const;

 private:
  OpenFile file_;
  std::vector<std::byte> pending_;
  std::uint64_t length_ = 0;
  std::uint64_t synced_length_ = 0;
};

/// A log whose records have been read, and whose every byte has been checked.
struct Log {
  struct Entry {
    Record record;
    std::uint64_t sequence_number = 0;
    /// The offset in the log of a RangeRecord's bytes.
    std::uint64_t payload = 0;
  };

  std::string path;
  OpeningRecord opening;
  /// The records that count, which are those that a SequenceNumber follows.
  std::vector<Entry> entries;
  /// The latest record of each run, by its file and its index.
  std::map<std::uint32_t, std::map<std::uint32_t, RunRecord>> runs;
  /// The paths that were idle at the log's end, and those that were changed while they were idle.
  std::map<std::string, IdleRecord> idle;
  std::set<std::string> disturbed;
  std::optional<Seal> seal;
  /// When the log's recorder last gave a sign of life, on the file system's clock.
  std::int64_t last_touched = 0;

  /// Fails if the log is damaged. A last record that a crash has cut short is no damage.
  static Log read(const std::string& path);
};

/// Waits, until the deadline at most, for the log's recorder to end. A recorder outlives a killed launcher,
/// to seal its log.
void wait_for_writer(const std::string& path, os::Nanoseconds deadline);

}  // namespace ductile::undo
