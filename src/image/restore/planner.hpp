#pragma once

#include <string>
#include <string_view>

#include "image/restore/objects.hpp"
#include "os/clock.hpp"

namespace ductile::image {

/// The restorer's file, which lies beside the libraries.
inline constexpr std::string_view restorer_name = "ductile-restorer";

/// What to execute so that a process follows a plan.
struct RestorerCommand {
  /// The first word is the path of the program.
  std::vector<std::string> words;
  std::vector<std::string> environment;
};

/// Where a process stands in its rank's tree. Each number is an index among the tree's processes.
struct TreePlace {
  std::uint32_t member = 0;
  /// Absent for the first process, and for an orphan.
  std::optional<std::uint32_t> parent;
  std::uint32_t group_leader = 0;
  bool leads_session = false;
};

struct RestoredProcess {
  const ImageFile* image = nullptr;
  TreePlace place;
  /// A descriptor for each of the image's descriptions, or -1. The restorers must inherit them.
  std::vector<int> descriptions;
};

/// The same for all processes of a tree.
struct RestoreSettings {
  /// The paths of the restorer, and of the audit module if that is to start the restorer within the saved
  /// program.
  std::string restorer;
  std::string audit_module;
  /// These two go into the Handover.
  os::Nanoseconds clock_offset = 0;
  std::string note;
};

/// The plans by which restorers become the processes of one tree. The restorer of the first starts the
/// others. They open the plans through /proc, so this must live until they are done.
class TreePlan {
 public:
  /// The processes are in the order of their `member`, in which a parent comes before its children.
  TreePlan(std::span<const RestoredProcess> processes, const RestoredObjects& objects,
           const RestoreSettings& settings);

  const RestorerCommand& command() const { return command_; }

 private:
  std::vector<os::Descriptor> files_;
  RestorerCommand command_;
};

}  // namespace ductile::image
