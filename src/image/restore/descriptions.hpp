#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "image/restore/objects.hpp"

namespace ductile::image {

/// It is the same for the descriptions that processes of one host have shared.
using DescriptionKey = std::tuple<std::uint64_t, std::uint64_t, std::int32_t, std::int32_t>;
DescriptionKey key_of(const Description& description);

/// The open file descriptions that the processes of one host had inherited, open again at their offsets and
/// with their locks. Restorers inherit them in turn. The launcher keeps them while the processes run, as the
/// first launcher did: that is how the next checkpoint knows them.
class Descriptions {
 public:
  struct Circumstances {
    /// Whether the processes that do not return here are still running.
    bool is_move = false;
    /// Whether a lock may be held by the job's own launcher on another host.
    bool may_be_locked_by_job = false;
  };

  /// `images` are all of that host's, and `returning` has the indices of those that return here.
  Descriptions(std::span<const ImageFile> images, std::span<const std::size_t> returning,
               const Objects& objects, Circumstances circumstances);

  /// A descriptor for each of the image's descriptions, or -1 for one that does not return.
  std::vector<int> descriptors_for(const ImageFile& image) const;

  /// One for each that was never used, and whose file cannot be opened any more.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Wanted;
  void reopen(const Wanted& wanted, Circumstances circumstances);

  std::map<DescriptionKey, os::Descriptor> files_;
  std::vector<std::string> warnings_;
};

/// Fails if another process holds a lock that the image's process had, as a second run on the same files
/// would. Only the host of the launcher can tell that of the inherited ones.
void require_free_locks(const ImageFile& image, bool with_inherited);

}  // namespace ductile::image
