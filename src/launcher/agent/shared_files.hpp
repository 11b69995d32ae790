#pragma once

#include <map>

#include "control/protocol/link_messages.hpp"
#include "launcher/loop/packet_channel.hpp"

namespace ductile::launcher {

/// The memory files that the agent holds for its ranks, and that outlive them: arenas, and the store's
/// segments.
class SharedFiles {
 public:
  /// The file that travels with the message, if one does. It is made when it is first needed.
  PacketChannel::Enclosure enclosure_for(const control::ToRank& message);

  /// Takes over the arena of a process that had one before it had a launcher.
  void adopt_first_arena(os::Descriptor arena);
  /// Takes over a segment that has been restored from a checkpoint.
  void adopt_segment(control::SegmentId id, os::Descriptor file);

  void retire(control::Generation generation) { arenas_.erase(generation); }
  void scrap(control::SegmentId segment);

  const std::map<control::SegmentId, PacketChannel::Enclosure>& segments() const { return segments_; }
  PacketChannel::Enclosure segment(control::SegmentId id, Bytes size);

 private:
  PacketChannel::Enclosure arena(control::Generation generation);

  std::map<control::Generation, PacketChannel::Enclosure> arenas_;
  std::map<control::SegmentId, PacketChannel::Enclosure> segments_;
};

}  // namespace ductile::launcher
