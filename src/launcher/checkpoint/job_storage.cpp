#include "launcher/checkpoint/job_storage.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/checkpoint/legacy/link_2.hpp"
#include "launcher/checkpoint/moves.hpp"
#include "launcher/checkpoint/playback_orders.hpp"
#include "launcher/checkpoint/same_case.hpp"
#include "launcher/common/format.hpp"
#include "launcher/options/job_name.hpp"

namespace ductile::launcher {
namespace {

SavedLaunch describe_new_launch(const LaunchPlan& plan) {
  std::vector<std::uint32_t> ranks(plan.programs().size());
  for (const control::Seat& seat : plan.job.seats) {
    ++ranks[seat.program];
  }
  return describe_launch(plan.programs(), std::move(ranks), plan.resolver.plan().input_rank.has_value());
}

}  // namespace

JobStorage::JobStorage(const JobParts& job, Origin& origin)
    : job_(job),
      settings_(origin.options.checkpoints),
      directory_(std::move(origin.directory)),
      launch_(origin.saved ? *origin.launch : describe_new_launch(job.plan)),
      files_(job, launch_, settings_.accepts_file_changes) {
  launch_.job_name = job_.commands.job_name();
  launch_.flags = origin.options.restart_flags;
  if (settings_.interval || settings_.signal || directory_) {
    directory();
  }
  if (origin.launch && !origin.saved) {
    // The job starts again, and takes over the undo log of its earlier start.
    launch_.lineage = origin.launch->lineage;
    launch_.relocation = origin.launch->relocation;
  }
}

std::string JobStorage::choose_directory() const {
  return launch_.directory.empty() ? default_checkpoint_directory(launch_.job_name) : launch_.directory;
}

void JobStorage::use_directory(const std::string& path) {
  if (launch_.directory.empty()) {
    note_checkpoint_directory(launch_, path);
    add_checksums(launch_);
  }
}

CheckpointDirectory& JobStorage::directory() {
  if (!directory_) {
    directory_ = std::make_unique<CheckpointDirectory>(choose_directory());
  }
  use_directory(directory_->path());
  return *directory_;
}

void JobStorage::abandon_attempt() {
  if (directory_) {
    directory_->abandon();
  }
}

std::vector<CheckpointFolder> JobStorage::list_usable() const {
  std::vector<CheckpointFolder> folders =
      DirectoryListing::of(launch_.directory).candidates_for(launch_.lineage);
  std::erase_if(folders,
                [this](const CheckpointFolder& folder) { return abandoned_.contains(folder.number); });
  return folders;
}

void JobStorage::describe_job(Manifest& manifest) {
  manifest.link_version = link_version_;
  manifest.launch = launch_;
  manifest.directory_identity = undo::examine(launch_.directory).value().identity();
  if (!has_logged_) {
    written_files_.search(launch_);
  }
  manifest.written_files = written_files_.take_stock();
}

void JobStorage::describe_images(Manifest& manifest, const std::vector<image::ImageFile>& images) const {
  manifest.unwritten_files = find_unwritten_files(images, running_since_, unwritten_before_);
}

void JobStorage::note_capture() {
  const std::uint32_t number = directory().next_number();
  job_folder().segments().create(number);
  directory().reserve_number();
  log_changes_in(number);
}

void JobStorage::log_changes_in(std::uint32_t segment) {
  if (legacy::keeps_undo_log(link_version_)) {
    files_.record(segment);
  }
  has_logged_ = true;
  job_.input.keep_journal(job_folder().input_journal());
}

void JobStorage::set_latest(const CheckpointFolder& folder, Manifest manifest) {
  latest_ = {folder.number, folder.path, manifest.date, manifest.count_ranks(), manifest.bytes};
  latest_manifest_ = std::move(manifest);
  job_.commands.note_checkpoint(latest_);
}

void JobStorage::note_fresh_start() {
  written_files_.reset({});
  if (settings_.resumes || job_.plan.job.limits.on_failure == control::OnFailure::restart) {
    const auto error = error_of([this] {
      use_directory(CheckpointDirectory::create(choose_directory()));
      // A return to the start has left the segment empty, and a kill while it was replaced would lose it.
      if (std::ranges::count(job_folder().segments().list(), 0) == 0) {
        job_folder().segments().create(0);
      }
      if (settings_.resumes) {
        job_folder().keep_launch(launch_);
      }
      log_changes_in(0);
    });
    if (error) {
      files_.note_failure(0, error->what());
    }
  }
  running_since_ = present_date();
}

void JobStorage::note_commit(const CheckpointFolder& folder, const Manifest& manifest) {
  set_latest(folder, manifest);
  // What cannot be removed now goes with the next checkpoint.
  error_of([this] { prune(settings_.kept); });
}

void JobStorage::note_return(const CheckpointFolder& folder, Manifest manifest) {
  job_folder().forget_endings();
  for (const CheckpointFolder& other : list_usable()) {
    if (other.number > folder.number) {
      abandoned_.insert(other.number);
    }
  }
  link_version_ = manifest.link_version;
  written_files_.reset(list_written_files(manifest, launch_));
  running_since_ = present_date();
  unwritten_before_.emplace();
  for (const std::string& path : manifest.unwritten_files) {
    unwritten_before_->insert(launch_.relocation.apply(path));
  }
  set_latest(folder, std::move(manifest));
  log_changes_in(folder.number);
}

bool JobStorage::prune(std::uint32_t kept) {
  std::vector<CheckpointFolder> outdated;
  std::vector<JobFolder> superseded;
  // The latest checkpoint stays even if its manifest cannot be read, since a passing error of the disk would
  // else remove it.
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
  const undo::LogSegments segments = job_folder().segments();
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

bool JobStorage::try_to_free_space() {
  bool has_freed = false;
  error_of([&] {
    const auto count = static_cast<std::uint32_t>(
        DirectoryListing::of(launch_.directory).candidates_for(launch_.lineage).size());
    has_freed = latest_ && (prune(std::max(count, 2U) - 1) || prune(1));
  });
  if (has_freed) {
    job_.log.tell_user("the disk is full; removing an outdated checkpoint, and trying again");
  }
  return has_freed;
}

void JobStorage::note_end(int status) {
  if (status != 0 || !latest_) {
    return;
  }
  if (const auto error = error_of([this] { job_folder().note_ending(JobFolder::Ending::finished); })) {
    job_.log.tell_user(
        fmt::format("warning: --resume is going to take this job for unfinished: {}", error->what()));
  }
}

void JobStorage::clean_up(int status) {
  // A job that was cut short before its first checkpoint is taken back to its start by the next --resume.
  const bool may_be_resumed = settings_.resumes && status >= control::exit_status::time_limit;
  if (running_since_ != 0 && !latest_ && !launch_.directory.empty() && !may_be_resumed) {
    job_folder().remove();
    // The directory is empty if the job has made it only for its undo log.
    ::rmdir(launch_.directory.c_str());
  }
}

}  // namespace ductile::launcher
