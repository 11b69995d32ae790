#pragma once

// What a schedule is made of. Steps run in order, and only a `wait` holds up those after it.

#include <cstdint>

#include "collective/schedule/reduction.hpp"
#include "messaging/operation.hpp"

namespace ductile::collective {

struct Step {
  enum class Kind : std::uint8_t { send, receive, wait, copy, kernel, call };

  explicit Step(Kind its_kind) : kind(its_kind) {}

  Step* next = nullptr;
  Kind kind;
};

struct SendStep : Step {
  SendStep() : Step(Kind::send) {}

  /// Whether the step before this one, and the one after it, send the same buffer.
  bool repeats_previous = false;
  bool is_repeated = false;
  messaging::Send send;
};

struct ReceiveStep : Step {
  ReceiveStep() : Step(Kind::receive) {}

  Address sender{};
  messaging::Receive receive;
};

/// Ends a round: waits for all sends and receives before it.
struct WaitStep : Step {
  WaitStep() : Step(Kind::wait) {}
};

struct CopyStep : Step {
  CopyStep() : Step(Kind::copy) {}

  datatype::Buffer from;
  datatype::Buffer to;
};

struct KernelStep : Step {
  KernelStep() : Step(Kind::kernel) {}

  datatype::Kernel kernel = nullptr;
  const std::byte* left = nullptr;
  const std::byte* right = nullptr;
  std::byte* out = nullptr;
  Count count = 0;
  /// The elements that a ReduceOnArrival has dealt with in this run, and their size.
  Count done = 0;
  Bytes element_size = 0;
};

struct CallStep : Step {
  CallStep() : Step(Kind::call) {}

  const UserFunction* function = nullptr;
  const std::byte* in = nullptr;
  std::byte* inout = nullptr;
  Count count = 0;
};

}  // namespace ductile::collective
