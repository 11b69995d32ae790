#pragma once

#include <algorithm>
#include <vector>

#include "transport/channel/channel.hpp"

namespace ductile::transport {

/// The way to a process whose job has ended. What is sent is dropped.
class DiscardingSender final : public FrameSender {
 public:
  std::optional<std::span<std::byte>> reserve(Bytes wanted) override {
    room_.resize(std::min(wanted, whole_payload_limit));
    return room_;
  }

  void commit(const FrameHeader& /*header*/) override {}
  void request_wake() override {}

 private:
  std::vector<std::byte> room_;
};

}  // namespace ductile::transport
