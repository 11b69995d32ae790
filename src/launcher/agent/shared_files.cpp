#include "launcher/agent/shared_files.hpp"

#include "os/shared_memory.hpp"
#include "store/segment_mapping.hpp"

namespace ductile::launcher {

PacketChannel::Enclosure SharedFiles::enclosure_for(const control::ToRank& message) {
  if (const auto* answer = std::get_if<control::Answer>(&message)) {
    if (const auto* file = std::get_if<control::SegmentFile>(&answer->reply)) {
      return segment(file->segment, file->size);
    }
    const auto* visited = std::get_if<control::Visited>(&answer->reply);
    return visited != nullptr && visited->generation ? arena(*visited->generation) : nullptr;
  }
  const control::Attachment* attachment = control::attachment_in(message);
  return attachment != nullptr ? arena(attachment->generation) : nullptr;
}

void SharedFiles::adopt_segment(control::SegmentId id, os::Descriptor file) {
  // This host may have had a copy of the segment.
  scrap(id);
  segments_[id] = PacketChannel::share(std::move(file));
}

void SharedFiles::adopt_first_arena(os::Descriptor arena) {
  arenas_[control::Generation{}] = std::make_shared<os::Descriptor>(std::move(arena));
}

void SharedFiles::scrap(control::SegmentId segment) {
  if (const auto entry = segments_.extract(segment)) {
    store::SegmentMapping::destroy(entry.mapped());
  }
}

PacketChannel::Enclosure SharedFiles::segment(control::SegmentId id, Bytes size) {
  if (!segments_.contains(id)) {
    os::Descriptor file = os::create_memory_file("ductile-store");
    os::grow_memory_file(file, size);
    segments_[id] = std::make_shared<os::Descriptor>(std::move(file));
  }
  return segments_[id];
}

PacketChannel::Enclosure SharedFiles::arena(control::Generation generation) {
  PacketChannel::Enclosure& file = arenas_[generation];
  if (!file) {
    file = std::make_shared<os::Descriptor>(os::create_memory_file("ductile-arena"));
  }
  return file;
}

}  // namespace ductile::launcher
