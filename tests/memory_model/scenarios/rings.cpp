// Frames between endpoints that poll.

#include "scenarios/host.hpp"
#include "transport/channel/build_mark.hpp"

const char* ductile::transport::build_mark() {
  return "ductile-build-1";
}

namespace ductile::memory_model {
namespace {

/// The fourth frame begins the second lap. Behind it lies old payload that reads as the next stamp.
struct Laps : Pair {
  static constexpr std::array<Bytes, 5> lines{4, 4, 3, 1, 1};

  void write() {
    for (const Bytes count : lines) {
      spin_until([&] { return writer.try_send(sender, payload_of(count)); });
    }
  }
  void read() { reader.poll_for(lines.size()); }
};

const bool laps = add_scenario<Laps>("ring.laps", {&Laps::write, &Laps::read},
                                     {{"ring.hpp", "slot.stamp.store"},
                                      {"ring.cpp", "slot.stamp.store"},
                                      {"ring.hpp", "next_->stamp.load"},
                                      {"ring.hpp", "consumed.store"},
                                      {"ring.hpp", "consumed.load"}});

/// The fast path, on which a ring grows unless its reader keeps up.
struct Growth : Pair {
  static constexpr int frames = 4;

  void write() {
    std::array<std::uint32_t, payload_of(4) / sizeof Peer::filling> payload{};
    payload.fill(Peer::filling);
    for (int frame = 0; frame < frames; ++frame) {
      spin_until([&] {
        return sender.try_write_whole(writer.header_for(frame), std::as_bytes(std::span(payload)).data(),
                                      sizeof payload);
      });
    }
  }
  void read() { reader.poll_for(frames); }
};

const bool growth =
    add_scenario<Growth>("ring.growth", {&Growth::write, &Growth::read}, {{"ring.cpp", "slot.stamp.store"}});

/// The last frame needs the pages of the first.
struct PoolReuse : Pair {
  PoolReuse() { writer.channels.pool().prepare(); }

  void write() {
    for (int frame = 0; frame < frames; ++frame) {
      spin_until([&] { return writer.try_send(sender, shm::Pool::largest_chunk); });
    }
  }
  void read() { reader.poll_for(frames); }

  const int frames = static_cast<int>(budget.pool_size() / shm::Pool::largest_chunk) + 1;
};

const bool pool_reuse = add_scenario<PoolReuse>(
    "pool.reuse", {&PoolReuse::write, &PoolReuse::read},
    {{"ring.hpp", "slot.stamp.store"}, {"ring.hpp", "consumed.store"}, {"ring.hpp", "consumed.load"}});

/// The reader stops watching the ring, as a sweep does, and the ring goes back to the doorbell.
struct Unwatching : Pair {
  void write() {
    writer.try_send(sender, 4);
    writer.try_send(sender, 4);
  }

  void read() {
    reader.poll_for(1);
    reader.channels.try_prepare_to_sleep();
    reader.channels.poll();
  }
};

const bool unwatching = add_scenario<Unwatching>(
    "ring.unwatching", {&Unwatching::write, &Unwatching::read},
    {{"shm_receiver.cpp", "is_watched.store"}, {"shm_sender.cpp", "is_watched.exchange"}});

/// Two writers lay out the arena at once, and push their new rings on one doorbell.
struct FirstContact : Host {
  void write(std::uint32_t process) {
    auto& writer = *new Peer(*this, process);
    expect(writer.try_send(writer.channels.connect({ProcessId{0}}), 4), "a new ring is full");
  }
  void write_first() { write(1); }
  void write_second() { write(2); }
  void read() { reader.poll_for(2); }

  Peer reader{*this, 0};
};

const bool first_contact = add_scenario<FirstContact>(
    "arena.first_contact", {&FirstContact::write_first, &FirstContact::write_second, &FirstContact::read},
    {{"shm_sender.cpp", "doorbell.compare_exchange"}, {"shm_channels.cpp", "doorbell.exchange"}});

}  // namespace
}  // namespace ductile::memory_model
