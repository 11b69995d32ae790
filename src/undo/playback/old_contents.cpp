#include "undo/playback/old_contents.hpp"

#include <fcntl.h>

#include <algorithm>

#include "image/checksum.hpp"

namespace ductile::undo {

OldContents::OldContents(const PathHistory& history, const std::vector<std::string>& logs)
    : history_(history), logs_(logs) {
  RangeSet done;
  for (const SavedRange& saved : history.ranges) {
    const Range whole = saved.record.range;
    for (const Range part : done.gaps_in({whole.start, std::min(whole.end, history.file->stamp.size)})) {
      pieces_.emplace(part.end, Piece{part, &saved});
    }
    done.add(whole);
  }
}

void OldContents::read(const Piece& piece, std::uint64_t offset, std::span<std::byte> bytes) {
  const SavedRange& saved = *piece.saved;
  if (saved.record.kind == RangeRecord::Kind::zeros) {
    std::ranges::fill(bytes, std::byte{});
    return;
  }
  if (!open_log_ || open_log_->first != saved.log) {
    open_log_.emplace(saved.log, OpenFile(logs_[saved.log], O_RDONLY));
  }
  open_log_->second.read(saved.payload + offset - saved.record.range.start, bytes);
}

bool OldContents::agrees_with_witnesses(const std::string& path) {
  const OpenFile file(path, O_RDONLY);
  std::vector<std::byte> bytes;
  for (const auto& [witness, ranges_before] : history_.witnesses) {
    const Range range = witness.range;
    // A witness that came after a change by the job, on any host, has not seen the checkpoint's bytes.
    bool counts = range.end <= history_.file->stamp.size;
    bytes.resize(range.size());
    file.read(range.start, bytes);
    for (auto next = pieces_.upper_bound(range.start);
         next != pieces_.end() && next->second.range.start < range.end; ++next) {
      counts = counts && next->second.saved >= history_.ranges.data() + ranges_before;
      const Range both{std::max(range.start, next->second.range.start), std::min(range.end, next->first)};
      read(next->second, both.start, std::span(bytes).subspan(both.start - range.start, both.size()));
    }
    if (counts && image::checksum(bytes) != witness.checksum) {
      return false;
    }
  }
  return true;
}

}  // namespace ductile::undo
