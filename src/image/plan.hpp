#pragma once

// The plan that the launcher writes for the restorer. Those two are of one release. The plan includes a
// Handover for the restored process, which may be of an earlier release.

#include <array>
#include <cstdint>

#include "image/format.hpp"

namespace ductile::image {

/// The restorer moves the vDSO here while it clears the address space.
inline constexpr std::uint64_t temporary_vdso_address = restorer_start + 0x1000'0000;
inline constexpr std::uint64_t tree_address = restorer_start + 0x1800'0000;
inline constexpr std::uint64_t plan_address = restorer_start + 0x2000'0000;

/// The argument of an image's entry point. Saved libraries read it, so its layout is part of the format.
struct Handover {
  /// For os::set_clock_offset.
  std::int64_t clock_offset = 0;
  /// The address of an array with a 32-bit descriptor number for each of the image's objects. The process
  /// `holder_pid` has those descriptors open.
  std::uint64_t object_descriptors = 0;
  std::int64_t holder_pid = 0;
  /// Text from the launcher, which is passed on to the caller of `capture`.
  std::array<char, 256> note{};
  /// The address of an array with a 32-bit number for each of the image's descriptions: a descriptor that the
  /// restorer was started with, or -1.
  std::uint64_t description_descriptors = 0;
  /// The addresses of the TreeState, and of this kernel's vDSO.
  std::uint64_t tree = 0;
  std::uint64_t vdso = 0;
};

/// One system call.
struct PlannedCall {
  static constexpr std::uint8_t no_argument = 0xff;
  /// In place of a call's number: copy to the first argument from the second, as many bytes as the third
  /// says.
  static constexpr std::int64_t copy = -1;

  std::int64_t call = 0;
  std::array<std::uint64_t, 6> arguments{};
  /// The address of the text to print if the call fails, or 0 if a failure does not matter.
  std::uint64_t failure_text = 0;
  /// Indices into `arguments`, for values that only the restorer knows. It adds the address of its vDSO to
  /// the first, and sets the second to the descriptor that it opened last.
  std::uint8_t vdso_argument = no_argument;
  std::uint8_t descriptor_argument = no_argument;
};

/// A process that the restorer starts, before it follows the steps. The numbers are addresses, as for execve.
struct PlannedChild {
  std::uint64_t path = 0;
  std::uint64_t arguments = 0;
  std::uint64_t environment = 0;
  /// Its index in the TreeState.
  std::uint32_t member = 0;
  /// Whether its parent had ended, so that it is to become the launcher's child.
  std::uint32_t is_orphan = 0;
};

/// The restorer maps the plan at `plan_address`.
struct RestorePlan {
  std::uint64_t steps = 0;
  std::uint64_t step_count = 0;
  std::uint64_t entry = 0;
  std::uint64_t thread_pointer = 0;
  ProcessRegisters registers;
  /// The address of the path of the TreeState's memory file.
  std::uint64_t tree_path = 0;
  /// Indices in the TreeState: of this process, and of the leader of its process group.
  std::uint32_t member = 0;
  std::uint32_t group_leader = 0;
  std::uint32_t leads_session = 0;
  std::uint32_t child_count = 0;
  std::uint64_t children = 0;
  Handover handover;
};

/// A process that starts with this variable becomes the restorer that it names, before any of its own code
/// runs. So /proc/self/exe can be the saved program.
inline constexpr const char* restorer_variable = "DUCTILE_RESTORER";

}  // namespace ductile::image
