#pragma once

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transport/remote/networks.hpp"
#include "transport/remote/remote_channels.hpp"

namespace ductile::transport {

/// How long a test waits for the network. An emulated machine states how much slower it is.
inline os::Nanoseconds time_limit() {
  const char* slowdown = std::getenv("DUCTILE_TEST_SLOWDOWN");
  return 30 * os::second * (slowdown != nullptr ? std::stoi(slowdown) : 1);
}

/// An endpoint on a host of its own, and all that it has received.
struct Party final : SinkDirectory {
  /// What has come from one peer. A long frame may come in pieces, each with the frame's header.
  struct Inbox final : FrameSink {
    bool deliver(const FrameHeader& header, std::span<const std::byte> piece) override {
      in_place += !place.empty() && piece.data() == place.data() ? piece.size() : 0;
      headers.push_back(header);
      bytes.insert(bytes.end(), piece.begin(), piece.end());
      if (on_delivery) {
        on_delivery();
      }
      return true;
    }

    std::byte* place_for(const FrameHeader& /*header*/, Bytes size) override {
      return size <= place.size() ? place.data() : nullptr;
    }

    std::span<std::byte> place;
    Bytes in_place = 0;
    std::vector<FrameHeader> headers;
    std::vector<std::byte> bytes;
    std::function<void()> on_delivery;
  };

  FrameSink& sink_for(Address source) override { return inboxes[source]; }
  Inbox& from(const Party& other) { return inboxes[other.address]; }
  FrameSender& to(const Party& other) { return channels->sender_to(other.address); }
  Traffic traffic(const Party& other) const {
    return channels->traffic(ProcessSet::only(other.address.process));
  }

  Address address;
  std::atomic<os::Nanoseconds> due{os::never};
  std::map<Address, Inbox> inboxes;
  std::optional<RemoteAccess> access;
  std::optional<RemoteChannels> channels;
  /// A silent party does not poll, as if it were stopped.
  bool is_silent = false;
};

/// Parties that reach each other on this machine, and the agents between them.
class Hosts final : OutOfBand {
 public:
  struct Note {
    Address from;
    Address to;
    std::string bytes;
  };

  static inline const Patience endless{2 * time_limit(), 2 * time_limit()};

  explicit Hosts(const std::shared_ptr<Backend>& backend, std::uint32_t count = 2,
                 Patience patience = endless)
      : parties(count), patience_(patience) {
    for (std::uint32_t index = 0; index < count; ++index) {
      parties[index].address.process = ProcessId{index};
      open(parties[index], {backend});
    }
  }

  void open(Party& party, Backends backends) {
    party.channels.reset();
    party.access.emplace(std::move(backends), static_cast<OutOfBand&>(*this));
    party.channels.emplace(*party.access, party.address, party, party.due, patience_);
  }

  void carry_notes() {
    for (const auto& [from, to, bytes] : std::exchange(notes, {})) {
      Party& recipient = parties.at(number(to.process));
      if (recipient.channels && !bytes.empty() && !recipient.is_silent) {
        recipient.channels->on_note(from, bytes);
      } else if (auto& sender = parties[number(from.process)].channels;
                 sender && !recipient.channels && returns_notes) {
        sender->on_note_returned(to);
      }
    }
  }

  void turn() {
    if (carries_notes) {
      carry_notes();
    }
    for (Party& party : parties) {
      if (party.channels && !party.is_silent) {
        party.channels->force_full_poll();
        party.channels->poll();
      }
    }
  }

  /// Returns false if `is_done` is still false after the time limit.
  [[nodiscard]] bool run_until(FunctionRef<bool()> is_done) {
    for (const os::Nanoseconds end = os::now() + time_limit(); os::now() < end; turn()) {
      if (is_done()) {
        return true;
      }
    }
    return false;
  }

  /// Sends a frame, and waits until it has arrived and its payload is free.
  [[nodiscard]] bool pass_frame(Party& from, Party& to, std::span<const std::byte> payload = {}) {
    do {
      std::optional<Bytes> written;
      if (!run_until([&] { return (written = from.to(to).write({}, payload)).has_value(); })) {
        return false;
      }
      payload = payload.subspan(written.value_or(0));
    } while (!payload.empty());
    return run_until(
        [&] { return from.traffic(to).sent == to.traffic(from).received && from.to(to).is_flushed(); });
  }

  std::deque<Party> parties;
  Party& first = parties[0];
  Party& second = parties[1];
  std::vector<Note> notes;
  bool carries_notes = true;
  bool returns_notes = true;
  int nudges = 0;
  std::vector<std::string> severed;
  std::vector<std::string> fallbacks;

 private:
  void send_note(Address from, Address to, const std::string& bytes) override {
    notes.push_back({from, to, bytes});
  }
  void nudge(ProcessId /*process*/) override { ++nudges; }
  void report_unreachable(ProcessId /*process*/, const std::string& reason) override {
    severed.push_back(reason);
  }
  void report_fallback(const std::string& reason) override { fallbacks.push_back(reason); }

  Patience patience_;
};

inline std::vector<std::byte> noise(Bytes size, unsigned seed) {
  std::vector<std::byte> bytes(size);
  for (Bytes index = 0; index < size; index += 61) {
    bytes[index] = static_cast<std::byte>(index / 61 * 7 + seed);
  }
  return bytes;
}

}  // namespace ductile::transport
