#pragma once

// Endpoints of one host, with the real arena and channels.

#include <algorithm>
#include <array>
#include <optional>

#include "checker/scenario.hpp"
#include "checker/spin_hook.hpp"
#include "transport/shm/shm_channels.hpp"

namespace ductile::memory_model {

namespace shm = transport::shm;

template <class Condition>
void spin_until(Condition is_done) {
  while (!is_done()) {
    os::relax();
  }
}

struct Host {
  shm::Arena arena{os::create_memory_file("arena")};
  /// So many ranks get the smallest rings and pools.
  shm::Budget budget{1024};
};

/// A stand-in for messaging::Endpoint and its wait loop. It checks that each writer's frames come whole and
/// in order.
class Peer final : transport::SinkDirectory, transport::FrameSink {
 public:
  /// Payloads are made of this word, which is the stamp of a small ring's second line in its second lap.
  static constexpr std::uint32_t filling = shm::Slot::stamp_at(shm::Ring::small_capacity + 1);

  Peer(Host& host, std::uint32_t process)
      : address{ProcessId{process}},
        channels(host.arena, host.budget, address, *this),
        waker(host.arena, address) {}

  transport::FrameHeader header_for(std::uint64_t frame) const { return {0, number(address.process), frame}; }

  /// Only the start of a long payload is written and read.
  bool try_send(shm::ShmSender& sender, Bytes size) const {
    const auto room = sender.reserve(size);
    if (room) {
      std::ranges::fill(words_of<std::uint32_t>(*room), filling);
      sender.commit(header_for(sender.frames_sent()));
    }
    return room.has_value();
  }

  void poll_for(int frames) {
    while (received < frames) {
      spin_until([this] { return channels.poll(); });
    }
  }

  /// Takes the steps of Idler::sleep and ChannelSet::try_prepare. `has_work` is their last look.
  template <class HasWork>
  void sleep_unless(HasWork has_work, shm::ShmSender* blocked = nullptr) {
    const std::uint32_t seen = waker.futex().load();
    waker.announce_sleeper();
    if (!channels.try_prepare_to_sleep()) {
      return;
    }
    const auto deadline = blocked != nullptr ? blocked->request_wake() : channels.next_look();
    if (!has_work()) {
      os::futex_wait(waker.futex(), seen, waker.mask(), heeds_deadlines ? deadline : std::nullopt);
    }
  }

  const Address address;
  shm::ShmChannels channels;
  shm::Waker waker;
  int received = 0;
  bool heeds_deadlines = true;

 private:
  template <class Word, class Byte>
  static std::span<Word> words_of(std::span<Byte> payload) {
    return {reinterpret_cast<Word*>(payload.data()), std::min(payload.size(), 4 * cache_line) / sizeof(Word)};
  }

  FrameSink& sink_for(Address /*source*/) override { return *this; }

  bool deliver(const transport::FrameHeader& header, std::span<const std::byte> payload) override {
    const auto words = words_of<const std::uint32_t>(payload);
    expect(header.first < next_frame_.size() && header.second == next_frame_[header.first]++,
           "a frame is out of order");
    expect(std::ranges::count(words, filling) == std::ssize(words), "a payload is wrong");
    ++received;
    // As an endpoint does once a receive is complete.
    return false;
  }

  std::array<std::uint64_t, 4> next_frame_{};
};

/// One ring.
struct Pair : Host {
  static constexpr Bytes payload_of(Bytes lines) { return lines * cache_line - shm::Slot::header_size; }

  Peer reader{*this, 0};
  Peer writer{*this, 1};
  shm::ShmSender& sender = writer.channels.connect(reader.address);
};

}  // namespace ductile::memory_model
