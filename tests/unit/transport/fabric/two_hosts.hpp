#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "transport/fabric/connected_channels.hpp"

namespace ductile::transport::fabric {

inline const Provider& loopback(Provider::Registration registration) {
  static const std::array<Provider, 2> providers{Provider("127.0.0.1"),
                                                 Provider("127.0.0.1", Provider::Registration::always)};
  return providers[registration == Provider::Registration::always ? 1 : 0];
}

/// A port, and all that it has received.
struct Party final : SinkDirectory, FrameSink {
  struct Received {
    FrameHeader header;
    std::vector<std::byte> payload;
  };

  FrameSink& sink_for(Address /*source*/) override { return *this; }

  bool deliver(const FrameHeader& header, std::span<const std::byte> payload) override {
    delivered_in_place += !place.empty() && payload.data() == place.data() ? 1 : 0;
    received.push_back({header, {payload.begin(), payload.end()}});
    if (on_delivery) {
      on_delivery();
    }
    return true;
  }

  std::byte* place_for(const FrameHeader& /*header*/, Bytes /*size*/) override {
    return place.empty() ? nullptr : place.data();
  }

  Address address;
  std::atomic<os::Nanoseconds> due{os::never};
  std::vector<std::byte> place;
  std::optional<ConnectedChannels> channels;
  std::vector<Received> received;
  int delivered_in_place = 0;
  std::function<void()> on_delivery;
};

/// Two ports that reach each other over the loopback interface, and the agents between them.
class TwoHosts final : OutOfBand {
 public:
  struct Note {
    Address from;
    Address to;
    std::string bytes;
  };

  explicit TwoHosts(Provider::Registration registration = Provider::Registration::if_required,
                    os::Nanoseconds patience = 60 * os::second)
      : provider(loopback(registration)) {
    second.address.process = ProcessId{1};
    for (Party* party : {&first, &second}) {
      party->channels.emplace(provider, access, party->address, *party, party->due, patience);
    }
  }

  Party& other(const Party& party) { return &party == &first ? second : first; }
  FrameSender& sender(Party& from) { return from.channels->sender_to(other(from).address); }

  void carry_invitations() {
    for (const auto& [from, to, bytes] : std::exchange(invitations, {})) {
      Party& connector = to == first.address ? first : second;
      if (connector.channels && !bytes.empty()) {
        connector.channels->on_note(from, bytes);
      } else if (!connector.channels && declines) {
        other(connector).channels->on_note_returned(to);
      }
    }
  }

  void turn() {
    if (carries_invitations) {
      carry_invitations();
    }
    for (Party* party : {&first, &second}) {
      if (party->channels) {
        party->channels->force_full_poll();
        party->channels->poll();
      }
    }
  }

  /// It gives up after a long time.
  [[nodiscard]] bool run_until(FunctionRef<bool()> is_done) {
    for (const os::Nanoseconds end = os::now() + 30 * os::second; os::now() < end; turn()) {
      if (is_done()) {
        return true;
      }
    }
    return false;
  }

  /// Sends a small frame and waits until it has arrived.
  [[nodiscard]] bool pass_frame(Party& from) {
    const std::size_t before = other(from).received.size();
    return run_until([&] { return sender(from).write({}, {}).has_value(); }) &&
           run_until([&] { return other(from).received.size() == before + 1; });
  }

  const Provider& provider;
  RemoteAccess access{nullptr, *this};
  Party first;
  Party second;
  std::vector<Note> invitations;
  bool carries_invitations = true;
  bool declines = true;
  int nudges = 0;
  std::vector<std::string> severed;

 private:
  void send_note(Address from, Address to, const std::string& bytes) override {
    invitations.push_back({from, to, bytes});
  }
  void nudge(ProcessId /*process*/) override { ++nudges; }
  void report_unreachable(ProcessId /*process*/, const std::string& reason) override {
    severed.push_back(reason);
  }
};

}  // namespace ductile::transport::fabric
