#include "launcher/agent/host_images.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/error_of.hpp"
#include "image/capture/capture.hpp"
#include "image/restore/compatibility.hpp"
#include "image/restore/planner.hpp"
#include "launcher/process/own_process.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

bool is_to_run(const SavedImage& saved, const control::RestoreProcesses& restore) {
  return saved.process && restore.processes.contains(*saved.process);
}

/// A rank syncs only the files that it has open, but the files that it has closed must outlast a crash of the
/// host too.
void sync_working_directories(const RankLinks& links) {
  std::set<dev_t> synced;
  for (const control::Incarnation who : links.connected()) {
    const std::string path = fmt::format("/proc/{}/cwd", *links.connected_pid(who.process));
    const os::Descriptor directory(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (struct stat status{}; ::fstat(directory.get(), &status) == 0 && synced.insert(status.st_dev).second) {
      // An error is ignored, since it may be about anyone's file.
      ::syncfs(directory.get());
    }
  }
}

}  // namespace

void HostImages::suspend(const SuspendRanks& order) {
  folder_ = order.folder;
  const PacketChannel::Enclosure file = PacketChannel::share(os::create_memory_file("ductile-checkpoint"));
  shared_state_.emplace(*file).set_checkpoint(order.checkpoint);
  for (const control::Incarnation who : links_.connected()) {
    const std::string path = folder_ + '/' + SavedImage{who.process}.file_name();
    links_.send(who, PackedMessage(control::Suspend{order.attempt, who.started_in, path}, file));
  }
}

HostSaved HostImages::write(const WriteImages& order) {
  HostSaved saved{order.attempt};
  if (!shared_state_) {
    // This agent was started after the ranks were suspended, to hold a copy of the store.
    saved.failure = order.segments.empty() ? std::nullopt : std::optional("a host has joined meanwhile");
    return saved;
  }
  shared_state_->announce(image::SharedCheckpointState::Stage::writing);
  const os::Nanoseconds now = os::now();
  for (const control::Incarnation who : links_.connected()) {
    saved.times[who.process] = now + clock_offsets_[who.process];
  }
  const auto error = error_of([&] {
    std::vector<int> files;
    for (const control::SegmentFile& segment : order.segments) {
      files.push_back(files_.segment(segment.segment, segment.size)->get());
    }
    if (!files.empty()) {
      image::save_memory_files(folder_ + '/' + SavedImage{.host = host_}.file_name(), files, *shared_state_);
    }
    sync_working_directories(links_);
  });
  saved.failure = error ? std::optional<std::string>(error->what()) : std::nullopt;
  return saved;
}

void HostImages::release(const ReleaseRanks& order) {
  if (shared_state_) {
    if (order.is_committed) {
      shared_state_->note_commit();
    }
    shared_state_->announce(image::SharedCheckpointState::Stage::over);
    shared_state_.reset();
  }
}

ReturnStep HostImages::check_return(const CheckReturn& order) {
  ReturnStep step{os::host_name()};
  const auto error = error_of([&] {
    playback_.reset();
    for (const SavedImage& saved : order.images) {
      const image::ImageFile image = saved.open(order.folder, order.files.scope.relocation);
      image::check_compatibility(image);
      image::require_free_locks(image, host_ == home_host);
    }
    if (step.host_name != order.launcher_host || order.files.scope.has_shared_files) {
      undo::PlaybackOrder files = order.files;
      files.aside += files.scope.has_shared_files ? "" : "/on-" + step.host_name;
      step.has_work = playback_.emplace(std::move(files)).has_work();
      step.warnings = playback_->warnings();
      step.other_hosts = playback_->history().other_hosts;
    }
  });
  step.failure = error ? std::optional<std::string>(error->what()) : std::nullopt;
  return step;
}

ReturnStep HostImages::take_files_back() {
  ReturnStep step{os::host_name()};
  if (std::optional<undo::Playback> playback = std::exchange(playback_, std::nullopt)) {
    const auto error = error_of([&] { step.set_aside = playback->carry_out(); });
    step.failure = error ? std::optional<std::string>(error->what()) : std::nullopt;
    step.warnings = playback->warnings();
  }
  return step;
}

void HostImages::begin_restore(const BeginRestore& order, const std::string& agent_socket) {
  std::set<HostId> origins;
  for (const SavedImage& saved : order.images) {
    origins.insert(saved.host);
    if (order.restore.is_move && is_to_run(saved, order.restore)) {
      image::check_compatibility(saved.open(order.folder));
    }
  }
  for (const HostId origin : origins) {
    restore_from(origin, order, agent_socket);
  }
}

/// Memory objects are known by their inodes, which mean something only among the images of one host.
void HostImages::restore_from(HostId origin, const BeginRestore& order, const std::string& agent_socket) {
  const std::set<control::SegmentId> wanted_segments(order.restore.segments.begin(),
                                                     order.restore.segments.end());
  std::vector<const SavedImage*> listed;
  std::vector<image::ImageFile> images;
  std::vector<std::size_t> returning;
  std::vector<image::MemoryObject> wanted;
  std::map<control::SegmentId, image::MemoryObject> segments;
  for (const SavedImage& saved : order.images) {
    if (saved.host != origin) {
      continue;
    }
    listed.push_back(&saved);
    const std::vector<image::MemoryObject>& objects =
        images.emplace_back(saved.open(order.folder, order.relocation)).objects();
    if (is_to_run(saved, order.restore)) {
      returning.push_back(images.size() - 1);
      wanted.insert(wanted.end(), objects.begin(), objects.end());
    }
    if (is_to_run(saved, order.restore) || (order.restore.is_move && origin == host_)) {
      claim_shared_memory(origin, images.back());
    }
    for (std::size_t index = 0; index < saved.segments.size(); ++index) {
      if (wanted_segments.contains(saved.segments[index])) {
        segments[saved.segments[index]] = wanted.emplace_back(objects.at(index));
      }
    }
  }
  const image::RestoredObjects& objects = objects_.emplace_back(images, wanted);
  for (const auto& [segment, object] : segments) {
    files_.adopt_segment(segment, objects.file_of(object).duplicate());
  }
  const image::RestoredDescriptions& descriptions =
      reopen_descriptions(images, returning, order.restore.is_move);
  const os::Nanoseconds now = os::now();
  for (const std::size_t index : returning) {
    const SavedImage& saved = *listed[index];
    const os::Nanoseconds offset = clock_offsets_[*saved.process] = saved.time - now;
    const std::vector<int> inherited = descriptions.descriptors_for(images[index]);
    plans_[*saved.process] = {
        image::plan_restoration(images[index], objects, offset, agent_socket, inherited), inherited,
        order.input_positions.contains(*saved.process)
            ? std::optional(order.input_positions.at(*saved.process))
            : std::nullopt};
  }
}

const image::RestoredDescriptions& HostImages::reopen_descriptions(std::span<const image::ImageFile> images,
                                                                   std::span<const std::size_t> returning,
                                                                   bool is_move) {
  if (objects_.size() == 1 && !is_move) {
    outdated_descriptions_ = descriptions_.size();
  }
  const image::RestoredDescriptions::Options circumstances{
      .is_move = is_move, .may_be_locked_by_job = is_move || host_ != home_host};
  descriptions_.emplace_back(images, returning, objects_.back(), circumstances);
  for (const std::string& warning : descriptions_.back().warnings()) {
    fmt::print(stderr, "ductile: warning: {}\n", warning);
  }
  return descriptions_.back();
}

/// Each host had its own /dev/shm, and one host cannot give a name to two files.
void HostImages::claim_shared_memory(HostId origin, const image::ImageFile& image) {
  for (const image::MemoryObject& object : image.objects()) {
    if (!object.has(image::MemoryObject::is_named)) {
      continue;
    }
    auto& [owner, is_written] =
        shared_memory_.try_emplace(image.text(object.name), origin, false).first->second;
    is_written = is_written || object.has(image::MemoryObject::is_written);
    if (owner != origin && is_written) {
      fail(ErrorClass::other, "ranks of two hosts each had their own '{}', so they cannot share one host",
           image.text(object.name));
    }
  }
}

std::optional<ProcessSpec> HostImages::spec_for(ProcessId process) const {
  const auto plan = plans_.find(process);
  if (plan == plans_.end()) {
    return std::nullopt;
  }
  const std::string restorer = find_in_own_lib(image::restorer_name, X_OK);
  ProcessSpec spec{.executable = restorer, .command = {restorer, image::path_for_others(plan->second.plan)}};
  for (const int description : plan->second.descriptions) {
    spec.descriptors[description] = description;
  }
  spec.descriptors.erase(-1);
  return spec;
}

std::optional<InputPosition> HostImages::input_position_of(ProcessId process) const {
  return plans_.contains(process) ? plans_.at(process).input_position : std::nullopt;
}

void HostImages::finish_restore() {
  plans_.clear();
  objects_.clear();
  shared_memory_.clear();
  descriptions_.erase(
      descriptions_.begin(),
      descriptions_.begin() + static_cast<std::ptrdiff_t>(std::exchange(outdated_descriptions_, 0)));
}

}  // namespace ductile::launcher
