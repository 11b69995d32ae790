#pragma once

#include <map>
#include <optional>

#include "image/restore/descriptions.hpp"
#include "image/restore/objects.hpp"
#include "image/shared_checkpoint_state.hpp"
#include "launcher/agent/orders.hpp"
#include "launcher/agent/rank_links.hpp"
#include "launcher/agent/shared_files.hpp"
#include "launcher/process/spawn.hpp"

namespace ductile::launcher {

/// One host's part in making a checkpoint, and in restoring one. Each function carries out the order of its
/// name (orders.hpp).
class HostImages : Pinned {
 public:
  HostImages(HostId host, RankLinks& links, SharedFiles& files) : host_(host), links_(links), files_(files) {}

  void suspend(const SuspendRanks& order);
  HostSaved write(const WriteImages& order);
  void release(const ReleaseRanks& order);

  ReturnStep check_return(const CheckReturn& order);
  ReturnStep take_files_back();

  void begin_restore(const BeginRestore& order, const std::string& agent_socket);
  /// How to start the process from its image, if it is to come from one.
  std::optional<ProcessSpec> spec_for(ProcessId process) const;
  std::optional<InputPosition> input_position_of(ProcessId process) const;
  bool has_image_of(ProcessId process) const { return plans_.contains(process); }
  void finish_restore();

  /// Forgets the clock offset of a process that ends or starts afresh.
  void forget(ProcessId process) { clock_offsets_.erase(process); }

 private:
  struct RestorerStart {
    os::Descriptor plan;
    /// The descriptors that the process had inherited, or -1 for each that does not return.
    std::vector<int> descriptions;
    std::optional<InputPosition> input_position;
  };

  void restore_from(HostId origin, const BeginRestore& order, const std::string& agent_socket);
  const image::RestoredDescriptions& reopen_descriptions(std::span<const image::ImageFile> images,
                                                         std::span<const std::size_t> returning,
                                                         bool is_move);
  void claim_shared_memory(HostId origin, const image::ImageFile& image);

  HostId host_;
  RankLinks& links_;
  SharedFiles& files_;

  std::string folder_;
  std::optional<image::SharedCheckpointState> shared_state_;

  std::optional<undo::Playback> playback_;

  /// The restorer processes open these memory objects through /proc.
  std::vector<image::RestoredObjects> objects_;
  std::map<ProcessId, RestorerStart> plans_;
  /// For each named shared memory of this restore: the host that it comes from, and whether it is written.
  std::map<std::string, std::pair<HostId, bool>> shared_memory_;
  /// Open file descriptions, kept for as long as the restored processes run. The first
  /// `outdated_descriptions_` belong to processes that this restore replaces, and keep their locks until the
  /// restore has taken those over.
  std::vector<image::RestoredDescriptions> descriptions_;
  std::size_t outdated_descriptions_ = 0;
  /// How far the clock of each restored process is ahead of this host's.
  std::map<ProcessId, os::Nanoseconds> clock_offsets_;
};

}  // namespace ductile::launcher
