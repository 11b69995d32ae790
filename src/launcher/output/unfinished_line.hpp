#pragma once

#include <string>

#include "base/ids.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// A line that a rank had begun at a checkpoint.
struct UnfinishedLine {
  ProcessId process{};
  Stream stream{};
  std::string text;
  /// Whether the output ends in `text` if the job stops at that checkpoint.
  bool is_shown = false;
};

}  // namespace ductile::launcher
