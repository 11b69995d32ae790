#pragma once

// The tables of mpiexec's flags, and what each does to the Options.

#include <span>
#include <string>
#include <string_view>

#include "launcher/options/flags.hpp"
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
  /// The flag's help text.
  std::string_view meaning;

  const std::string& value() const { return values.front(); }
};

struct MpiexecFlag {
  /// Whether a restart inherits the flag. Flags about the job's programs or hosts are dropped. A restart may
  /// run in another directory, so a path is made absolute, also within the directives of --output. A
  /// mapping is kept unless it names a rank file.
  enum class AtRestart { kept, kept_as_path, kept_as_directives, kept_as_mapping, dropped };

  FlagSpec spec;
  /// Null for the flag that names a configuration file, which the parser reads itself.
  void (*apply)(const FlagUse&);
  AtRestart at_restart = AtRestart::kept;

  /// The words to store in a checkpoint so that a restart gets this flag again. None if it is dropped.
  Words words_for_restart(const Words& values) const;
};

/// For the tables.
using Use = const FlagUse&;
inline constexpr auto dropped = MpiexecFlag::AtRestart::dropped;

std::span<const MpiexecFlag> host_flags();
std::span<const MpiexecFlag> binding_flags();
/// Whether the flag says how the ranks of all programs are mapped or bound.
bool places_all_programs(const MpiexecFlag& flag);
/// The flags of other launchers that have nothing to do here, and those that are refused.
std::span<const MpiexecFlag> ignored_flags();
std::span<const MpiexecFlag> refused_flags();

std::vector<MpiexecFlag> all_mpiexec_flags();

/// The flags that are meant for users, in the groups of the help text.
std::vector<FlagGroup> list_flags();

/// Sets the job's time limit from a flag or a variable. 0 and MPICH's -1 mean none.
void set_time_limit(std::string_view what, std::string_view text, Options& options);

}  // namespace ductile::launcher
