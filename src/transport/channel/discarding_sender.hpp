#pragma once

#include <algorithm>
#include <vector>

#include "transport/channel/channel.hpp"

namespace ductile::transport {

/// Drops every frame, for a peer that has ended.
class DiscardingSender final : public FrameSender {
 public:
  std::optional<std::span<std::byte>> reserve(Bytes wanted) override {
    room_.resize(std::min(wanted, whole_payload_limit));
    return room_;
  }

  void commit(const FrameHeader& /*header*/) override {}

 private:
  std::vector<std::byte> room_;
};

}  // namespace ductile::transport
