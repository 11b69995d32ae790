#pragma once

#include <map>
#include <optional>

#include "image/restore/descriptions.hpp"
#include "image/restore/objects.hpp"
#include "image/restore/tree_channels.hpp"
#include "launcher/agent/orders.hpp"
#include "launcher/agent/rank_processes.hpp"
#include "launcher/agent/shared_files.hpp"
#include "launcher/process/spawn.hpp"

namespace ductile::launcher {

/// One host's part in restoring a checkpoint. Each function carries out the order of its
/// name (orders.hpp).
class HostImages : Pinned {
 public:
  HostImages(HostId host, SharedFiles& files) : host_(host), files_(files) {}

  ReturnStep check_return(const CheckReturn& order);
  ReturnStep take_files_back();

  void begin_restore(const BeginRestore& order, const std::string& agent_socket);
  /// Says how to start the process from its image, if it is to come from one.
  void complete(RankProcesses::Launch& launch, ProcessId process) const;
  /// The process has been started, and has inherited its descriptors.
  void note_start(ProcessId process);
  bool has_image_of(ProcessId process) const { return plans_.contains(process); }
  void finish_restore();
  static void prefetch(const PrefetchImages& order);

  /// What the process's clock reads.
  os::Nanoseconds time_of(ProcessId process) const {
    return os::now() + (clock_offsets_.contains(process) ? clock_offsets_.at(process) : 0);
  }
  /// Forgets the clock offset of a process that ends or starts afresh.
  void forget(ProcessId process) { clock_offsets_.erase(process); }

 private:
  struct RestorerStart {
    image::TreePlan plan;
    std::optional<image::TreeChannels> channels;
    /// The descriptors that the tree's processes had inherited from their launcher, and from each other.
    std::set<int> inherited;
    std::set<int> of_tree;
    std::optional<InputPosition> input_position;
  };

  void restore_from(HostId origin, const BeginRestore& order, const std::string& agent_socket);
  void plan_tree(std::span<const SavedImage* const> saved, std::span<const image::ImageFile* const> images,
                 const BeginRestore& order, const std::string& agent_socket);
  void reopen_descriptions(std::span<const image::ImageFile> images, std::span<const std::size_t> returning,
                           bool is_move);
  void claim_shared_memory(HostId origin, const image::ImageFile& image);

  HostId host_;
  SharedFiles& files_;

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
  /// The moment on this host at which the clocks of the processes that are being restored read what they did.
  os::Nanoseconds restore_time_ = 0;
  /// How far the clock of each restored process is ahead of this host's.
  std::map<ProcessId, os::Nanoseconds> clock_offsets_;
};

}  // namespace ductile::launcher
