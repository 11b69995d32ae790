#include "undo/log/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include <chrono>

#include "base/error_of.hpp"
#include "base/wire.hpp"
#include "image/checksum.hpp"
#include "os/network_files.hpp"
#include "os/system_error.hpp"

namespace ductile::undo {
namespace {

struct LogHeader {
  std::array<char, 8> magic{'D', 'U', 'C', 'T', 'U', 'N', 'D', '\n'};
  std::uint64_t durable_length = 0;
};

struct [[gnu::packed]] RecordHeader {
  std::uint32_t length = 0;
  std::uint64_t checksum = 0;
};

std::span<const std::byte> bytes_of(const auto& value) {
  return std::as_bytes(std::span(&value, 1));
}

std::span<std::byte> room_in(auto& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

/// Reads the entry at `position` and moves past it. Returns nothing if the entry is not whole.
std::optional<Log::Entry> read_entry(const OpenFile& file, std::uint64_t size, std::uint64_t& position) {
  RecordHeader header;
  if (file.read(position, room_in(header)) < sizeof header || header.length == 0 ||
      position + sizeof header + header.length > size) {
    return std::nullopt;
  }
  std::vector<std::byte> bytes(header.length);
  file.read(position + sizeof header, bytes);
  if (image::checksum(bytes) != header.checksum) {
    return std::nullopt;
  }
  Log::Entry entry{.record = wire::decode<Record>(bytes),
                   .payload = position + sizeof header + header.length};
  const auto* saved = std::get_if<RangeRecord>(&entry.record);
  bytes.resize(saved != nullptr && saved->kind == RangeRecord::Kind::bytes ? saved->range.size() : 0);
  if (!bytes.empty() &&
      (file.read(entry.payload, bytes) < bytes.size() || image::checksum(bytes) != saved->checksum)) {
    return std::nullopt;
  }
  position = entry.payload + bytes.size();
  return entry;
}

void note_idleness(Log& log, const IdleRecord& record) {
  log.idle.erase(record.path);
  if (record.state == IdleRecord::State::idle) {
    log.idle.emplace(record.path, record);
  } else if (record.state == IdleRecord::State::disturbed) {
    log.disturbed.insert(record.path);
  }
}

}  // namespace

LogWriter::LogWriter(const std::string& path, const OpeningRecord& opening)
    : file_(path, O_WRONLY | O_CREAT | O_EXCL) {
  struct flock whole {
    .l_type = F_WRLCK
  };
  // It only saves wait_for_writer some time, so the file system need not have locks.
  ::fcntl(file_.get(), F_OFD_SETLK, &whole);
  const LogHeader header;
  pending_.assign(bytes_of(header).begin(), bytes_of(header).end());
  add(opening);
  make_durable(parent_of(path));
}

void LogWriter::add(const Record& record, std::span<const std::byte> payload) {
  const std::vector<std::byte> bytes = wire::encode(record);
  const RecordHeader header{narrow<std::uint32_t>(bytes.size()), image::checksum(bytes)};
  pending_.insert(pending_.end(), bytes_of(header).begin(), bytes_of(header).end());
  pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  if (!payload.empty()) {
    flush();
    file_.write(length_, payload);
    length_ += payload.size();
  }
}

void LogWriter::flush() {
  file_.write(length_, pending_);
  length_ += pending_.size();
  pending_.clear();
}

void LogWriter::sync() {
  flush();
  if (std::exchange(synced_length_, length_) == length_) {
    return;
  }
  file_.sync();
  // The length is not synced: if a crash loses it, an earlier length stands.
  file_.write(offsetof(LogHeader, durable_length), bytes_of(length_));
}

void LogWriter::touch() const {
  ::futimens(file_.get(), nullptr);
}

void LogWriter::discard() const {
  [[maybe_unused]] const int result = ::ftruncate(file_.get(), 0);
}

Log Log::read(const std::string& path) {
  const OpenFile file(path, O_RDONLY);
  const Stamp stamp = file.status().stamp;
  Log log{.path = path, .last_touched = stamp.modified};
  LogHeader header;
  file.read(0, room_in(header));
  std::uint64_t position = sizeof header;
  std::size_t counted = 0;
  while (std::optional<Entry> entry = read_entry(file, stamp.size, position)) {
    if (auto* opening = std::get_if<OpeningRecord>(&entry->record)) {
      log.opening = std::move(*opening);
    } else if (auto* seal = std::get_if<Seal>(&entry->record)) {
      log.seal = std::move(*seal);
    } else if (auto* progress = std::get_if<RunRecord>(&entry->record)) {
      log.runs[progress->file][progress->index] = *progress;
    } else if (const auto* idleness = std::get_if<IdleRecord>(&entry->record)) {
      note_idleness(log, *idleness);
    } else if (const auto* sequence = std::get_if<SequenceNumber>(&entry->record)) {
      for (; counted < log.entries.size(); ++counted) {
        log.entries[counted].sequence_number = sequence->number;
      }
    } else {
      log.entries.push_back(std::move(*entry));
    }
    if (log.opening.version != log_version) {
      fail(ErrorClass::other, "'{}' has format {}, and needs a later release of Ductile", path,
           log.opening.version);
    }
  }
  if (position < header.durable_length || (header.durable_length > 0 && header.magic != LogHeader().magic)) {
    fail(ErrorClass::other, "'{}' is damaged at byte {}", path, position);
  }
  log.entries.resize(counted);
  return log;
}

void wait_for_writer(const std::string& path, os::Nanoseconds deadline) {
  const OpenFile file(path, O_RDONLY);
  if (os::find_lock_reach(file.descriptor()) != os::LockReach::all_hosts) {
    // A recorder touches its log until the job ends, and seals it soon after.
    constexpr os::Nanoseconds longest_silence = touch_interval + 12 * os::second;
    const auto is_over = [&] {
      bool is_sealed = false;
      error_of([&] { is_sealed = Log::read(path).seal.has_value(); });
      return is_sealed;
    };
    const auto present =
        std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    while (present - file.status().stamp.modified < longest_silence && os::now() < deadline && !is_over()) {
      ::usleep(100'000);
    }
  }
  for (struct flock whole{.l_type = F_RDLCK}; ::fcntl(file.get(), F_OFD_SETLK, &whole) != 0 &&
                                              (errno == EAGAIN || errno == EACCES) && os::now() < deadline;) {
    ::usleep(2000);
  }
}

}  // namespace ductile::undo
