#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "launcher/binding/topology.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// What the launcher changes for itself, and its children get back.
struct InheritedState {
  sigset_t signal_mask{};
  rlimit descriptor_limit{};
};

/// Everything about a process that stays the same when it is replaced.
struct ProcessSpec {
  std::string executable;
  Words command;
  /// Empty for the launcher's own.
  std::string directory;
  /// Empty for no binding.
  Processors processors;
  /// What it gets when the launcher ends.
  int death_signal = SIGKILL;
  /// Descriptors of the launcher that it gets under the same numbers, although they close on exec.
  std::vector<int> descriptors;
};

/// Starts a process that leads a process group of its own and is signalled when the calling thread ends.
/// `streams` become its descriptors 0, 1 and 2.
pid_t spawn(const ProcessSpec& spec, const Environment& environment, const std::array<int, 3>& streams,
            const InheritedState& inherited_state);

}  // namespace ductile::launcher
