#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "launcher/binding/topology.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// The settings that the launcher was started with. It changes them for itself, and restores them for its
/// children.
struct InheritedState {
  sigset_t signal_mask{};
  rlimit descriptor_limit{};
};

/// How to start a process, apart from its environment and standard streams.
struct ProcessSpec {
  std::string executable;
  Words command;
  /// The working directory. Empty for the launcher's own.
  std::string directory;
  /// Empty for no binding.
  Processors processors;
  /// The signal that the process gets when the launcher ends.
  int death_signal = SIGKILL;
  /// By its number in the process, a descriptor of the launcher that the process inherits although it is
  /// close-on-exec. None of those may have the number that another is to get.
  std::map<int, int> descriptors;
  bool leads_group = true;
};

/// Starts a process that is signalled when the calling thread ends.
/// `streams` become its descriptors 0, 1 and 2.
pid_t spawn(const ProcessSpec& spec, const Environment& environment, const std::array<int, 3>& streams,
            const InheritedState& inherited_state);

/// The absolute path of the program that `name` means, for a process that starts in `directory`, or here if
/// that is empty. A name without a slash is looked for in the folders of `search_path`. After that, any
/// relative name is looked for in `directory`, and last in `launch_directory`.
std::string find_program(const std::string& name, const std::string& directory,
                         const std::string& search_path, const std::string& launch_directory = {});

}  // namespace ductile::launcher
