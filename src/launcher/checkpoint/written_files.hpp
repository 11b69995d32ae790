#pragma once

#include <map>
#include <string>
#include <vector>

#include "launcher/checkpoint/manifest.hpp"

namespace ductile::launcher {

/// The list of the files that a job has written, for Manifest::written_files. It keeps the few thousand that
/// were written last, since a checkpoint examines each while the job stands still.
class WrittenFiles {
 public:
  /// Takes in a recorder's report.
  void note(undo::WrittenFile file);
  /// For a job that has run without a log: adds the files in its working directories that have changed since
  /// its launch, as far as a short search finds them.
  void search(const SavedLaunch& launch);
  /// Examines the files for a checkpoint, and leaves out those that mpiexec writes itself.
  std::vector<undo::WrittenFile> take_stock();
  /// The job has returned to a checkpoint with this list.
  void reset(const std::vector<undo::WrittenFile>& files);

 private:
  struct Entry {
    undo::WrittenFile file;
    std::uint64_t serial = 0;
  };

  /// By host and path.
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  std::uint64_t last_serial_ = 0;
};

/// The manifest's list, with the paths that the files have now.
std::vector<undo::WrittenFile> list_written_files(const Manifest& manifest, const SavedLaunch& launch);

}  // namespace ductile::launcher
