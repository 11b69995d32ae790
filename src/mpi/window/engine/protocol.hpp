#pragma once

// The messages of a window, for a target whose memory is out of reach and for notifications between members.
//
// A command is one active message: an RmaCommand, its Runs unless its target bytes are contiguous, and its
// packed data. A target executes the commands of each origin in turn, and gives its answers in that order, so
// an answer names nothing. Answers and bulk data are ordinary messages. An empty answer is a refusal. A long
// transfer is cut into steps of one command each.

#include <cstdint>

#include "messaging/envelope.hpp"
#include "mpi/window/engine/accumulator.hpp"
#include "mpi/window/engine/runs.hpp"
#include "mpi/window/engine/target_locks.hpp"

namespace ductile::mpi::rma {

enum class Opcode : std::uint8_t {
  put,
  /// The data follows as a message of its own, which goes straight into the window.
  put_in_bulk,
  /// These two are answered with the data.
  get,
  fetch_and_update,
  update,
  /// These two lead to `granted`, sooner or later.
  lock,
  jump_queue,
  /// Leads at once to `granted`, for a shared lock, or to `denied`.
  try_lock,
  unlock,
  /// Does nothing but ask for an ack.
  confirm,
  /// A notification for an origin: it has the sender's or a third member's lock, or the sender has posted to
  /// it.
  granted,
  posted,
  denied,
  /// A notification for a target: the sender has completed its epoch.
  completed,
};

/// With eight bytes of data it fits the cache line of a small message.
struct RmaCommand {
  Opcode opcode{};
  /// Asks for an answer of one byte, or a refusal if any put or update since the last ack was refused.
  bool wants_ack = false;
  LockMode mode{};
  Update update;
  std::uint16_t run_count = 0;
  Bytes size = 0;
  /// Where the target's bytes begin, if they are contiguous. In `granted`, the rank whose lock it is.
  Displacement offset = 0;
};

static_assert(sizeof(RmaCommand) == 24);

/// The most that one step covers. It also bounds how long an accumulation keeps the guard.
inline constexpr Bytes step_limit = 16 * kibibyte;
inline constexpr std::size_t runs_per_step = 256;
/// The same for a put or get that is contiguous on both sides, and needs no staging.
inline constexpr Bytes bulk_limit = mebibyte;
inline constexpr Bytes smallest_bulk = 4 * kibibyte;

/// A step may take one run more to finish an element.
inline constexpr Bytes command_limit = sizeof(RmaCommand) + (runs_per_step + 1) * sizeof(Runs) + step_limit;

constexpr messaging::Envelope bulk_envelope(messaging::ContextId context, Rank origin) {
  return {context, origin, 1};
}

constexpr messaging::Envelope answer_envelope(messaging::ContextId context, Rank target) {
  return {context, target, 2};
}

}  // namespace ductile::mpi::rma
