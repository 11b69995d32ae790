#include "launcher/agent/host_images.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error_of.hpp"
#include "image/capture/capture.hpp"
#include "image/restore/fit.hpp"
#include "image/restore/planner.hpp"
#include "launcher/process/own_process.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

bool is_to_run(const SavedImage& saved, const control::Revive& revive) {
  return saved.process && revive.processes.contains(*saved.process);
}

/// A rank syncs the files that it has open. Those that it has closed must outlast a crash of the host too.
void sync_working_directories(const RankLinks& links) {
  std::set<dev_t> synced;
  for (const control::Incarnation who : links.connected()) {
    const std::string path = fmt::format("/proc/{}/cwd", *links.connected_pid(who.process));
    const os::Descriptor directory(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (struct stat status{}; ::fstat(directory.get(), &status) == 0 && synced.insert(status.st_dev).second) {
      // An error may be about anyone's file.
      ::syncfs(directory.get());
    }
  }
}

}  // namespace

void HostImages::suspend(const SuspendRanks& order) {
  folder_ = order.folder;
  const PacketChannel::Enclosure file = PacketChannel::share(os::create_memory_file("ductile-board"));
  board_.emplace(*file).set_checkpoint(order.checkpoint);
  for (const control::Incarnation who : links_.connected()) {
    const std::string path = folder_ + '/' + SavedImage{who.process}.file_name();
    links_.tell(who, control::Suspend{order.attempt, who.started_in, path}, file);
  }
}

HostSaved HostImages::write(const WriteImages& order) {
  HostSaved saved{order.attempt};
  if (!board_) {
    // Its agent has been started since, for a copy of the store.
    saved.failure = order.segments.empty() ? std::nullopt : std::optional("a host has joined meanwhile");
    return saved;
  }
  board_->announce(image::Board::Stage::writing);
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
      image::save_memory_files(folder_ + '/' + SavedImage{.host = host_}.file_name(), files, *board_);
    }
    sync_working_directories(links_);
  });
  saved.failure = error ? std::optional<std::string>(error->what()) : std::nullopt;
  return saved;
}

void HostImages::release(const ReleaseRanks& order) {
  if (board_) {
    if (order.is_committed) {
      board_->note_commit();
    }
    board_->announce(image::Board::Stage::over);
    board_.reset();
  }
}

ReturnStep HostImages::check_return(const CheckReturn& order) {
  ReturnStep step{os::host_name()};
  const auto error = error_of([&] {
    playback_.reset();
    for (const SavedImage& saved : order.images) {
      image::check_fit(saved.open(order.folder));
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

void HostImages::begin_revival(const BeginRevival& order, const std::string& agent_socket) {
  std::set<HostId> origins;
  for (const SavedImage& saved : order.images) {
    origins.insert(saved.host);
    if (order.revive.is_move && is_to_run(saved, order.revive)) {
      image::check_fit(saved.open(order.folder));
    }
  }
  for (const HostId origin : origins) {
    revive_from(origin, order, agent_socket);
  }
}

/// Objects are known by their inodes, which mean something only among the images of one host.
void HostImages::revive_from(HostId origin, const BeginRevival& order, const std::string& agent_socket) {
  const std::set<control::SegmentId> wanted_segments(order.revive.segments.begin(),
                                                     order.revive.segments.end());
  std::vector<const SavedImage*> listed;
  std::vector<image::ImageFile> images;
  std::vector<image::Object> wanted;
  std::map<control::SegmentId, image::Object> segments;
  for (const SavedImage& saved : order.images) {
    if (saved.host != origin) {
      continue;
    }
    listed.push_back(&saved);
    const std::vector<image::Object>& objects = images.emplace_back(saved.open(order.folder, order.relocation)).objects();
    if (is_to_run(saved, order.revive)) {
      wanted.insert(wanted.end(), objects.begin(), objects.end());
    }
    for (std::size_t index = 0; index < saved.segments.size(); ++index) {
      if (wanted_segments.contains(saved.segments[index])) {
        segments[saved.segments[index]] = wanted.emplace_back(objects.at(index));
      }
    }
  }
  const image::Objects& objects = objects_.emplace_back(images, wanted);
  for (const auto& [segment, object] : segments) {
    files_.adopt_segment(segment, objects.file_of(object).duplicate());
  }
  const os::Nanoseconds now = os::now();
  for (std::size_t index = 0; index < images.size(); ++index) {
    if (const SavedImage& saved = *listed[index]; is_to_run(saved, order.revive)) {
      const os::Nanoseconds offset = clock_offsets_[*saved.process] = saved.time - now;
      plans_[*saved.process] = image::plan_restoration(images[index], objects, offset, agent_socket);
    }
  }
}

std::optional<Recipe> HostImages::recipe_for(ProcessId process) const {
  const auto plan = plans_.find(process);
  if (plan == plans_.end()) {
    return std::nullopt;
  }
  const std::string restorer = find_in_own_lib(image::restorer_name, X_OK);
  return Recipe{.executable = restorer, .command = {restorer, image::path_for_others(plan->second)}};
}

void HostImages::finish_revival() {
  plans_.clear();
  objects_.clear();
}

}  // namespace ductile::launcher
