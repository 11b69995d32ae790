#pragma once

// What the launcher tells the restorer, which is of its own release, and through it the restored process,
// which may be of an earlier one.

#include <array>
#include <cstdint>

#include "image/format.hpp"

namespace ductile::image {

/// The vDSO waits here while the restorer clears the address space.
inline constexpr std::uint64_t vdso_refuge = restorer_start + 0x1000'0000;
inline constexpr std::uint64_t plan_address = restorer_start + 0x2000'0000;

/// The argument of an image's entry. It is part of the format.
struct Handover {
  /// For os::set_clock_offset.
  std::int64_t clock_offset = 0;
  /// The address of a 32-bit descriptor number for each of the image's objects, and whose they are.
  std::uint64_t object_descriptors = 0;
  std::int64_t holder_pid = 0;
  /// Text for whoever asked for the image.
  std::array<char, 256> note{};
  /// The address of a 32-bit number for each of the image's descriptions: a descriptor that the process has
  /// been started with, or -1.
  std::uint64_t description_descriptors = 0;
};

/// One system call.
struct Step {
  static constexpr std::uint8_t no_argument = 0xff;

  std::int64_t call = 0;
  std::array<std::uint64_t, 6> arguments{};
  /// The address of the text to print if it fails, or 0 if that does not matter.
  std::uint64_t complaint = 0;
  /// These arguments get the address of the restorer's vDSO added, and the latest descriptor that it opened.
  std::uint8_t vdso_argument = no_argument;
  std::uint8_t descriptor_argument = no_argument;
};

/// It lies at `plan_address`.
struct Plan {
  std::uint64_t steps = 0;
  std::uint64_t step_count = 0;
  std::uint64_t entry = 0;
  Handover handover;
};

}  // namespace ductile::image
