#pragma once

// The flags of mpiexec. Each takes one dash or two.

#include <string>
#include <string_view>

#include "launcher/options/flag_spec.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// One use of a flag on the command line.
struct FlagUse {
  /// As the user spelled it.
  std::string flag;
  Words values;
  Options& options;
  /// The program whose part of the command line this is.
  Program& program;

  const std::string& value() const { return values.front(); }
};

struct MpiexecFlag {
  /// A restart does not keep what is about the job's programs or hosts. It may be run from another directory.
  enum class AtRestart { kept, kept_as_path, kept_as_directives, dropped };

  FlagSpec spec;
  /// Null for the flag that names a configuration file, which the parser reads itself.
  void (*apply)(const FlagUse&);
  AtRestart at_restart = AtRestart::kept;

  /// The words that give a restart this flag again.
  Words words_for_restart(const Words& values) const;
};

std::vector<MpiexecFlag> all_mpiexec_flags();

/// The flags that are meant for users, in the groups of the help text.
std::vector<FlagGroup> list_flags();

/// Sets the job's time limit from a flag or a variable. 0 and MPICH's -1 mean none.
void set_time_limit(std::string_view what, std::string_view text, Options& options);

}  // namespace ductile::launcher
