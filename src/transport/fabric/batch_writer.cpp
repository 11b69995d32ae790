#include "transport/fabric/batch_writer.hpp"

#include <algorithm>

namespace ductile::transport::fabric {
namespace {

bool is_posted(const WorkRequest& work) {
  return work.state == WorkRequest::State::posted;
}

}  // namespace

std::optional<std::span<std::byte>> BatchWriter::reserve(Bytes size) {
  if (!bulk_.empty() || is_too_full_for(size)) {
    return std::nullopt;
  }
  if (filled_ == 0) {
    // Use the first free batch, so that the others' pages stay untouched.
    filling_ = std::ranges::find_if_not(requests_, is_posted) - requests_.begin();
    if (filling_ == requests_.size()) {
      return std::nullopt;
    }
  }
  reserved_ = size;
  return connection_.outgoing_batch(filling_).subspan(filled_ + sizeof(BatchHeader), size);
}

void BatchWriter::append(const BatchHeader& prefix) {
  std::memcpy(&connection_.outgoing_batch(filling_)[filled_], &prefix, sizeof prefix);
  filled_ += sizeof prefix + reserved_;
  connection_.note_work();
}

void BatchWriter::commit(FrameType type, const FrameHeader& header) {
  append({static_cast<std::uint32_t>(reserved_), type, header.kind, header.first, header.second});
}

bool BatchWriter::try_commit_bulk(const FrameHeader& header, std::span<const std::byte> payload) {
  if (is_using_bulk() || !reserve(0)) {
    return false;
  }
  append({static_cast<std::uint32_t>(payload.size()), FrameType::bulk, header.kind, header.first,
          header.second});
  bulk_ = payload;
  return true;
}

bool BatchWriter::push() {
  bool has_sent = false;
  if (filled_ > 0 &&
      connection_.try_send(requests_[filling_], connection_.outgoing_batch(filling_).first(filled_))) {
    filled_ = 0;
    has_sent = true;
  }
  if (filled_ == 0 && !bulk_.empty() && connection_.try_send(bulk_request_, bulk_)) {
    bulk_ = {};
    has_sent = true;
  }
  return has_sent;
}

bool BatchWriter::has_unsent() const {
  return filled_ > 0 || is_using_bulk() || std::ranges::any_of(requests_, is_posted);
}

}  // namespace ductile::transport::fabric
