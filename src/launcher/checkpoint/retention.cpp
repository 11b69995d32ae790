// What the Checkpointer removes from its directory, and when. It never touches what another job has made, but
// for the checkpoints of an earlier run of the same command that has finished.

#include <unistd.h>

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/checkpoint/checkpointer.hpp"
#include "launcher/checkpoint/same_case.hpp"

namespace ductile::launcher {

bool Checkpointer::prune(std::uint32_t kept) {
  std::vector<CheckpointFolder> outdated;
  std::vector<JobFolder> superseded;
  // The latest counts even if its manifest cannot be read, since a passing error of the disk would condemn
  // it.
  std::vector<CheckpointFolder> staying{{latest_->number, latest_->path}};
  for (const SavedRun& run : DirectoryListing::of(launch_.directory).runs) {
    const bool is_own = run.launch.lineage == launch_.lineage;
    if (!is_own && run.is_finished && !find_difference(run.launch, launch_)) {
      outdated.insert(outdated.end(), run.checkpoints.begin(), run.checkpoints.end());
      superseded.emplace_back(launch_.directory, run.launch.lineage);
    }
    for (const CheckpointFolder& folder : is_own ? run.checkpoints : std::vector<CheckpointFolder>()) {
      if (folder.number != latest_->number) {
        const bool is_usable = folder.number < latest_->number && !abandoned_.contains(folder.number);
        (is_usable && staying.size() < kept ? staying : outdated).push_back(folder);
      }
    }
  }
  directory_->remove(outdated);
  std::ranges::for_each(superseded, &JobFolder::remove);
  job_folder().drop_launch();
  const undo::Segments segments = job_folder().segments();
  for (const std::uint32_t segment : segments.list()) {
    if (segment < staying.back().number) {
      segments.remove(segment);
    }
  }
  if (const std::optional<SavedInput> input = staying.back().read_manifest().input) {
    job_.input.forget_before(input->position);
  }
  return !outdated.empty();
}

bool Checkpointer::try_to_free_space() {
  bool has_freed = false;
  error_of([&] {
    const auto count = static_cast<std::uint32_t>(
        DirectoryListing::of(launch_.directory).candidates_for(launch_.lineage).size());
    has_freed = latest_ && (prune(std::max(count, 2U) - 1) || prune(1));
  });
  if (has_freed) {
    report("the disk is full; removing an outdated checkpoint, and trying again");
  }
  return has_freed;
}

void Checkpointer::note_end(int status) {
  if (status != 0 || !latest_) {
    return;
  }
  if (const auto error = error_of([this] { job_folder().note_ending(JobFolder::Ending::finished); })) {
    report(fmt::format("warning: --resume is going to take this job for unfinished: {}", error->what()));
  }
}

void Checkpointer::clean_up(int status) {
  // A job that was cut short before its first checkpoint is taken back to its start by the next --resume.
  const bool may_be_resumed = settings_.resumes && status >= control::exit_status::time_limit;
  if (is_running_ && !latest_ && !launch_.directory.empty() && !may_be_resumed) {
    job_folder().remove();
    // It is empty if the job has made it only for its undo log.
    ::rmdir(launch_.directory.c_str());
  }
}

}  // namespace ductile::launcher
