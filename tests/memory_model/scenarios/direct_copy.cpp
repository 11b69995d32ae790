// The two sides of a direct copy, in the steps of RendezvousReceiver and Outbound.

#include <cstring>

#include "scenarios/host.hpp"

namespace ductile::memory_model {
namespace {

struct DirectCopy : Pair {
  using Buffer = std::array<std::uint64_t, 3>;
  static constexpr std::uint64_t ticket = 1;
  static constexpr Buffer message{1, 2, 3};

  void open() {
    room = {};
    claims.open(ticket, room.size());
  }

  /// Returns whether the sender has completed the copy.
  bool help() {
    bool is_complete = false;
    while (const auto piece = claims.claim_back(ticket)) {
      room[*piece] = source[*piece];
      is_complete = claims.finish_back(true);
      sender.wake_reader();
    }
    return is_complete;
  }

  shm::CopyClaims& claims = sender.claims();
  Buffer source = message;
  Buffer room{};
};

struct Completion : DirectCopy {
  void receive() {
    open();
    while (const auto piece = claims.claim_front()) {
      room[*piece] = source[*piece];
      receiver_was_last = claims.finish_front();
    }
    while (!claims.is_complete()) {
      reader.sleep_unless([this] { return !claims.awaits_sender(); });
    }
    expect(std::ranges::equal(room, message), "a piece is missing");
  }

  void send() {
    sender_was_last = help();
    if (sender_was_last) {
      source = {};
    }
  }

  void finish() const { expect(receiver_was_last != sender_was_last, "not exactly one side was the last"); }

  bool receiver_was_last = false;
  bool sender_was_last = false;
};

const bool completion = add_scenario<Completion>("copy.completion", {&Completion::receive, &Completion::send},
                                                 {{"copy_claims.cpp", "state_.store"},
                                                  {"copy_claims.cpp", "state_.compare_exchange"},
                                                  {"copy_claims.cpp", "bit_cast<State>(state_.load())"}});

/// The receive ends early, and the program uses its buffer again.
struct Closing : DirectCopy {
  void receive() {
    open();
    claims.close();
    spin_until([this] { return !claims.is_sender_writing(); });
    room = {};
  }
  void send() { help(); }
};

const bool closing = add_scenario<Closing>("copy.closing", {&Closing::receive, &Closing::send},
                                           {{"copy_claims.cpp", "state_.compare_exchange"}});

/// The send ends early, and the program uses its buffer again while the receiver reads it.
struct Withdrawal : DirectCopy {
  Withdrawal() { allow_races(std::as_bytes(std::span(source))); }

  void receive() {
    std::memcpy(room.data(), source.data(), sizeof room);
    expect(!claims.is_source_valid(ticket) || room == message,
           "the receiver accepts bytes that were not sent");
  }

  void send() {
    const Buffer other{};
    claims.withdraw_sources(ticket);
    std::memcpy(source.data(), other.data(), sizeof source);
  }
};

const bool withdrawal = add_scenario<Withdrawal>("copy.withdrawal", {&Withdrawal::receive, &Withdrawal::send},
                                                 {{"copy_claims.cpp", "atomic_thread_fence"}});

/// A peer that finds the pid on a card finds the guard page too.
struct Card {
  void publish() { own.publish(); }
  void reach() { peer.can_reach({reinterpret_cast<std::uintptr_t>(this)}, 1); }

  shm::MemoryCard card{};
  shm::OwnMemory own{card};
  shm::PeerMemory peer{card, false};
};

const bool card =
    add_scenario<Card>("copy.card", {&Card::publish, &Card::reach},
                       {{"peer_memory.cpp", "card_.pid = "}, {"peer_memory.cpp", "card_.pid != 0"}});

}  // namespace
}  // namespace ductile::memory_model
