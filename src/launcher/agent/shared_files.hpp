#pragma once

#include <map>

#include "control/protocol/link_messages.hpp"
#include "launcher/loop/packet_channel.hpp"
#include "os/shared_memory.hpp"
#include "store/segment_mapping.hpp"

namespace ductile::launcher {

/// The memory files that the agent holds for its ranks, and that outlive them: arenas, and the store's
/// segments.
class SharedFiles {
 public:
  /// The file that travels with the message, if one does. It is made when it is first needed.
  PacketChannel::Enclosure enclosure_for(const control::ToRank& message) {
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

  /// Takes over the arena of a process that had one before it had a launcher.
  void adopt_first_arena(os::Descriptor arena) {
    arenas_[control::Generation{}] = std::make_shared<os::Descriptor>(std::move(arena));
  }

  /// Takes over a segment that has been restored from a checkpoint.
  void adopt_segment(control::SegmentId id, os::Descriptor file) {
    // This host may have had a copy of the segment.
    scrap(id);
    segments_[id] = PacketChannel::share(std::move(file));
  }

  void retire(control::Generation generation) { arenas_.erase(generation); }

  void scrap(control::SegmentId segment) {
    if (const auto entry = segments_.extract(segment)) {
      store::SegmentMapping::destroy(entry.mapped());
    }
  }

  const std::map<control::SegmentId, PacketChannel::Enclosure>& segments() const { return segments_; }

  PacketChannel::Enclosure segment(control::SegmentId id, Bytes size) {
    if (!segments_.contains(id)) {
      os::Descriptor file = os::create_memory_file("ductile-store");
      os::grow_memory_file(file, size);
      segments_[id] = std::make_shared<os::Descriptor>(std::move(file));
    }
    return segments_[id];
  }

 private:
  PacketChannel::Enclosure arena(control::Generation generation) {
    PacketChannel::Enclosure& file = arenas_[generation];
    if (!file) {
      file = std::make_shared<os::Descriptor>(os::create_memory_file("ductile-arena"));
    }
    return file;
  }

  std::map<control::Generation, PacketChannel::Enclosure> arenas_;
  std::map<control::SegmentId, PacketChannel::Enclosure> segments_;
};

}  // namespace ductile::launcher
