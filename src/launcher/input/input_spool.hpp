#pragma once

#include <fcntl.h>

#include <optional>
#include <string>

#include "base/error_of.hpp"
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

  void append(std::string_view bytes) {
    write_to_journal(end(), bytes);
    memory_ += bytes;
  }

  /// May return fewer bytes than the spool has.
  std::string read(Bytes offset, Bytes most) const {
    if (offset >= memory_start_) {
      return memory_.substr(offset - memory_start_, most);
    }
    std::string bytes(std::min(most, memory_start_ - offset), '\0');
    if (!journal_ || journal_->read(offset, std::as_writable_bytes(std::span(bytes))) < bytes.size()) {
      fail(ErrorClass::other, "the standard input that the job has to read again is lost");
    }
    return bytes;
  }

  /// Empties the spool, and puts these bytes at that offset.
  void reset(Bytes offset, std::string bytes) {
    journal_.reset();
    memory_start_ = offset;
    memory_ = std::move(bytes);
  }

  /// The journal's size tells a later launcher how much has been taken from the stream. If the journal cannot
  /// be written, the spool goes on without the bytes that have been read.
  void keep_journal(const std::string& path) {
    if (!journal_) {
      error_of([&] { journal_.emplace(path, O_RDWR | O_CREAT | O_TRUNC); });
      journal_start_ = memory_start_;
      write_to_journal(memory_start_, memory_);
    }
  }

  void note_consumed(Bytes offset) {
    // Erasing moves the rest, so it waits until that pays.
    if (offset > memory_start_ && offset - memory_start_ >= memory_.size() / 2) {
      memory_.erase(0, offset - memory_start_);
      memory_start_ = offset;
    }
  }

  void forget_before(Bytes offset) {
    if (journal_ && offset > journal_start_) {
      ::fallocate(journal_->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(offset));
      journal_start_ = offset;
    }
  }

 private:
  void write_to_journal(Bytes offset, std::string_view bytes) {
    const auto write = [&] {
      // The size must be right even if the disk is full.
      journal_->resize(offset + bytes.size());
      journal_->write(offset, std::as_bytes(std::span(bytes)));
    };
    if (journal_ && error_of(write)) {
      journal_.reset();
    }
  }

  std::string memory_;
  Bytes memory_start_ = 0;
  std::optional<undo::OpenFile> journal_;
  Bytes journal_start_ = 0;
};

}  // namespace ductile::launcher
