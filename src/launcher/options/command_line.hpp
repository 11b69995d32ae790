#pragma once

#include "base/variables.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Reads mpiexec's arguments, and the files and variables that they rely on. Wrong usage fails with status 2.
Options parse_command_line(const Words& arguments);

/// Like `parse_command_line`, but DUCTILE_CHECKPOINT_DIR is ignored, since `ductile restart` names the
/// directory.
Options parse_restart_line(const Words& arguments);

/// The options of a job that another launcher has placed, so that only our own variables count. It has no
/// programs yet.
Options parse_flag_variables();

/// As "--checkpoint-dir" for DUCTILE_CHECKPOINT_DIR.
std::string flag_of(const Variable& variable);

}  // namespace ductile::launcher
