#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "image/restore/objects.hpp"

namespace ductile::image {

/// The key is equal for a description that several processes of one host have shared.
using DescriptionKey = std::tuple<std::uint64_t, std::uint64_t, std::int32_t, std::int32_t>;
DescriptionKey key_of(const FileDescription& description);

/// Reopens the open file descriptions that the processes of one host had inherited, at their offsets and with
/// their locks, for the restorers to inherit. The launcher keeps them open while the processes run, as the
/// first launcher did, because that is how the next checkpoint recognises them as inherited.
class RestoredDescriptions {
 public:
  struct Options {
    /// Whether this is an evacuation, in which the processes that are not restored here are still running.
    bool is_move = false;
    /// Whether a lock may be held by the job's own launcher on another host.
    bool may_be_locked_by_job = false;
  };

  /// `images` are all that one host has written, and `restored` has the indices of those that are restored
  /// here.
  RestoredDescriptions(std::span<const ImageFile> images, std::span<const std::size_t> restored,
                       const RestoredObjects& objects, Options options);

  /// A descriptor for each of the image's descriptions, or -1 for one that was not reopened.
  std::vector<int> descriptors_for(const ImageFile& image) const;

  /// Hands over a description that only the processes of one tree have shared, which the launcher must not
  /// keep.
  os::Descriptor take_from_tree(const FileDescription& description);

  /// A warning for each unused description whose file cannot be opened any more.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct MergedDescription;
  void reopen(const MergedDescription& wanted, Options options);

  std::map<DescriptionKey, os::Descriptor> files_;
  std::vector<std::string> warnings_;
};

/// Fails if another process holds a lock that the image's process had, as a second run on the same files
/// would. Only the host of mpiexec can check the locks of inherited files, so only it passes
/// `with_inherited`.
void require_free_locks(const ImageFile& image, bool with_inherited);

}  // namespace ductile::image
