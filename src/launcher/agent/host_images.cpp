#include "launcher/agent/host_images.hpp"

#include <unistd.h>

#include <set>

#include "base/error_of.hpp"
#include "image/restore/compatibility.hpp"
#include "image/restore/planner.hpp"
#include "image/restore/verification.hpp"
#include "launcher/process/foreign_mpi.hpp"
#include "launcher/process/own_process.hpp"
#include "os/background_thread.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

bool is_to_run(const SavedImage& saved, const control::RestoreProcesses& restore) {
  return saved.process && restore.processes.contains(*saved.process);
}

}  // namespace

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
  const image::RestoredObjects& objects = objects_.emplace_back(images, wanted, order.kept_files);
  for (const auto& [segment, object] : segments) {
    files_.adopt_segment(segment, objects.file_of(object).duplicate());
  }
  reopen_descriptions(images, returning, order.restore.is_move);
  // The manifest has the images of a tree together, and in their order.
  std::map<ProcessId, std::pair<std::vector<const SavedImage*>, std::vector<const image::ImageFile*>>> trees;
  for (const std::size_t index : returning) {
    auto& [saved, files] = trees[*listed[index]->process];
    saved.push_back(listed[index]);
    files.push_back(&images[index]);
  }
  restore_time_ = os::now();
  for (const auto& [process, tree] : trees) {
    plan_tree(tree.first, tree.second, order, agent_socket);
  }
}

void HostImages::plan_tree(std::span<const SavedImage* const> saved,
                           std::span<const image::ImageFile* const> images, const BeginRestore& order,
                           const std::string& agent_socket) {
  const ProcessId process = *saved.front()->process;
  image::TreeChannels channels(images, descriptions_.back());
  std::vector<image::RestoredProcess> members;
  std::set<int> inherited;
  std::set<int> of_tree;
  for (std::size_t member = 0; member < images.size(); ++member) {
    std::vector<int> descriptors = descriptions_.back().descriptors_for(*images[member]);
    channels.fill_in(*images[member], descriptors);
    for (std::size_t index = 0; index < descriptors.size(); ++index) {
      const bool is_inherited =
          images[member]->descriptions()[index].kind == image::FileDescription::Kind::inherited;
      (is_inherited ? inherited : of_tree).insert(descriptors[index]);
    }
    members.push_back({images[member], saved[member]->place, std::move(descriptors)});
  }
  inherited.erase(-1);
  const image::RestoreSettings settings{find_in_own_lib(image::restorer_name, X_OK), audit_module_path(),
                                        clock_offsets_[process] = saved.front()->time - restore_time_,
                                        agent_socket};
  const auto position = order.input_positions.find(process);
  plans_.insert_or_assign(
      process,
      RestorerStart{
          image::TreePlan(members, objects_.back(), settings), std::move(channels), inherited, of_tree,
          position != order.input_positions.end() ? std::optional(position->second) : std::nullopt});
}

void HostImages::reopen_descriptions(std::span<const image::ImageFile> images,
                                     std::span<const std::size_t> returning, bool is_move) {
  if (objects_.size() == 1 && !is_move) {
    outdated_descriptions_ = descriptions_.size();
  }
  const image::RestoredDescriptions::Options circumstances{
      .is_move = is_move, .may_be_locked_by_job = is_move || host_ != home_host};
  descriptions_.emplace_back(images, returning, objects_.back(), circumstances);
  for (const std::string& warning : descriptions_.back().warnings()) {
    fmt::print(stderr, "ductile: warning: {}\n", warning);
  }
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

void HostImages::complete(RankProcesses::Launch& launch, ProcessId process) const {
  const auto found = plans_.find(process);
  if (found == plans_.end()) {
    return;
  }
  const RestorerStart& start = found->second;
  const image::RestorerCommand& command = start.plan.command();
  ResolvedProgram& restorer = launch.restorer.emplace(
      ResolvedProgram{{.executable = command.words.front(), .command = command.words}});
  for (const std::string& assignment : command.environment) {
    restorer.environment[assignment.substr(0, assignment.find('='))] =
        assignment.substr(assignment.find('=') + 1);
  }
  for (const std::set<int>* descriptors : {&start.inherited, &start.of_tree}) {
    for (const int descriptor : *descriptors) {
      restorer.spec.descriptors[descriptor] = descriptor;
    }
  }
  launch.of_tree = start.of_tree;
  launch.input_position = start.input_position;
}

void HostImages::note_start(ProcessId process) {
  if (const auto found = plans_.find(process); found != plans_.end()) {
    found->second.channels.reset();
  }
}

void HostImages::prefetch(const PrefetchImages& order) {
  error_of([&] {
    os::start_background_thread([paths = order.paths] {
      // A later checkpoint may have replaced this one already.
      error_of([&] { image::verify_pages(std::vector<image::ImageFile>(paths.begin(), paths.end())); });
    });
  });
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
