#include "launcher/input/input_spool.hpp"

#include <fcntl.h>

#include "base/error_of.hpp"

namespace ductile::launcher {

void InputSpool::append(std::string_view bytes) {
  write_to_journal(end(), bytes);
  memory_ += bytes;
}

std::string InputSpool::read(Bytes offset, Bytes most) const {
  if (offset >= memory_start_) {
    return memory_.substr(offset - memory_start_, most);
  }
  std::string bytes(std::min(most, memory_start_ - offset), '\0');
  if (!journal_ || journal_->read(offset, std::as_writable_bytes(std::span(bytes))) < bytes.size()) {
    fail(ErrorClass::other, "the standard input that the job has to read again is lost");
  }
  return bytes;
}

void InputSpool::reset(Bytes offset, std::string bytes) {
  journal_.reset();
  memory_start_ = offset;
  memory_ = std::move(bytes);
}

void InputSpool::keep_journal(const std::string& path) {
  if (!journal_) {
    error_of([&] { journal_.emplace(path, O_RDWR | O_CREAT | O_TRUNC); });
    journal_start_ = memory_start_;
    write_to_journal(memory_start_, memory_);
  }
}

void InputSpool::write_to_journal(Bytes offset, std::string_view bytes) {
  const auto write = [&] {
    // The size must be right even if the disk is full.
    journal_->resize(offset + bytes.size());
    journal_->write(offset, std::as_bytes(std::span(bytes)));
  };
  if (journal_ && error_of(write)) {
    journal_.reset();
  }
}

void InputSpool::note_consumed(Bytes offset) {
  // Erasing moves the rest, so it waits until that pays.
  if (offset > memory_start_ && offset - memory_start_ >= memory_.size() / 2) {
    memory_.erase(0, offset - memory_start_);
    memory_start_ = offset;
  }
}

void InputSpool::forget_before(Bytes offset) {
  if (journal_ && offset > journal_start_) {
    ::fallocate(journal_->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(offset));
    journal_start_ = offset;
  }
}

}  // namespace ductile::launcher
