#pragma once

#include <optional>
#include <string>

#include "base/ids.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {

/// The bytes of standard input that may still have to be given to the reading rank, by their offsets in the
/// stream. Unread bytes are in memory. Bytes that the rank may need again after a return to a checkpoint are
/// in a journal file.
class InputSpool {
 public:
  /// The earliest offset that the spool has, and the offset after the last.
  Bytes start() const { return journal_ ? journal_start_ : memory_start_; }
  Bytes end() const { return memory_start_ + memory_.size(); }

  void append(std::string_view bytes);
  /// May return fewer bytes than the spool has.
  std::string read(Bytes offset, Bytes most) const;
  /// Empties the spool, and puts these bytes at that offset.
  void reset(Bytes offset, std::string bytes);

  /// The journal's size tells a later launcher how much has been taken from the stream. If the journal cannot
  /// be written, the spool goes on without the bytes that have been read.
  void keep_journal(const std::string& path);
  void note_consumed(Bytes offset);
  void forget_before(Bytes offset);

 private:
  void write_to_journal(Bytes offset, std::string_view bytes);

  std::string memory_;
  Bytes memory_start_ = 0;
  std::optional<undo::OpenFile> journal_;
  Bytes journal_start_ = 0;
};

}  // namespace ductile::launcher
