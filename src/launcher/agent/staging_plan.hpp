#pragma once

#include <map>
#include <memory>

#include "image/storing/previous_pages.hpp"
#include "image/storing/staging_file.hpp"
#include "launcher/agent/orders.hpp"

namespace ductile::launcher {

/// The staging files of a host's processes for one checkpoint, and their shares of the memory. All together
/// take at most half of what the job can spare, once each process has grown to the most that it has ever had,
/// or into what it has allocated.
class StagingPlan : Pinned {
 public:
  /// Fails if the job cannot spare what any checkpoint needs.
  StagingPlan(CaptureBase base, const std::vector<pid_t>& processes);

  const CaptureBase& base() const { return base_; }
  const std::shared_ptr<const image::PreviousPages>& previous() const { return previous_; }

  /// Reserves memory for the pages that the processes are likely to stage, and returns their size.
  /// `last_sizes` has how much each process staged at its latest capture.
  Bytes reserve(const std::map<pid_t, Bytes>& last_sizes) const;

  /// A process that the plan does not know yet, such as the agent itself, gets half of the unshared budget.
  const std::shared_ptr<image::StagingFile>& file_of(pid_t process);
  std::map<pid_t, Bytes> list_sizes() const;

  /// Below this much spare memory, the job is about to need what the staged pages take.
  Bytes least_spare_memory() const { return std::clamp<Bytes>(budget_ / 2, 1, 1024 * mebibyte); }

 private:
  void add(pid_t process, Bytes share);

  CaptureBase base_;
  std::shared_ptr<const image::PreviousPages> previous_;
  Bytes budget_ = 0;
  Bytes unshared_ = 0;
  std::map<pid_t, std::shared_ptr<image::StagingFile>> files_;
};

}  // namespace ductile::launcher
