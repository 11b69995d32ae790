#pragma once

// How the launcher sets up its own process.

#include <cstdint>
#include <optional>

#include "base/ids.hpp"
#include "launcher/options/options.hpp"
#include "launcher/process/spawn.hpp"

namespace ductile::launcher {

/// Fills closed standard streams with /dev/null, so that no other file takes their numbers.
void fill_standard_streams();

Environment own_environment();

/// The path of a file in the lib directory beside this command's bin. It fails unless that allows
/// `access_mode`, which is R_OK or X_OK.
std::string find_in_own_lib(std::string_view name, int access_mode);

/// The host's memory, or the limit of the launcher's control group if that is less.
Bytes usable_memory();

/// Forks and continues in the child, while the parent exits at once.
void leave_parent();

/// Raises the limit on descriptors, and blocks the signals that SignalWatch reports. Fails if the limit is
/// too low for that many ranks. No other thread may exist yet.
InheritedState prepare_own_process(std::uint32_t ranks, std::optional<int> checkpoint_signal);

}  // namespace ductile::launcher
