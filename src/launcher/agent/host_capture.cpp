#include "launcher/agent/host_capture.hpp"

#include <csignal>

#include "base/error_of.hpp"
#include "image/capture/capture.hpp"
#include "image/restore/file_access.hpp"
#include "image/tree_state.hpp"
#include "launcher/process/host_memory.hpp"
#include "os/background_thread.hpp"

namespace ductile::launcher {
namespace {

using StagingPhase = image::StagingHeader::Phase;
using SuspensionStage = control::Suspension::Stage;

/// How long a companion may take to park: one that sleeps, and one that runs or waits for a disk.
constexpr os::Nanoseconds sleepers_time = 500 * os::millisecond;
constexpr os::Nanoseconds companions_time = 10 * os::second;

}  // namespace

std::vector<pid_t> HostCapture::list_pids() const {
  std::vector<pid_t> pids;
  for (const auto& [process, tree] : list_rank_trees(parts_.links, parts_.processes)) {
    std::ranges::transform(tree, std::back_inserter(pids),
                           [](const TreeProcess& one) { return one.entry.pid; });
  }
  return pids;
}

void HostCapture::prepare(const PrepareCapture& order) {
  take_preparation();
  prepared_.reset();
  preparation_ = {order.serial};
  // Errors are ignored here. They come again during the checkpoint, which reports their cause.
  const auto work = [this, base = order.base, pids = list_pids(), last_sizes = last_sizes_] {
    error_of([&] {
      prepared_ = std::make_shared<StagingPlan>(base, pids);
      preparation_.changed = prepared_->reserve(last_sizes);
    });
    is_prepared_ = true;
    news_.notify();
  };
  if (error_of([&] { preparer_ = os::make_background_thread(work); })) {
    parts_.report(preparation_);
  }
}

void HostCapture::take_preparation() {
  if (preparer_.joinable()) {
    preparer_.join();
    is_prepared_ = false;
    parts_.report(preparation_);
  }
}

const image::StagingFile& HostCapture::stage(pid_t pid, ProcessId process) {
  const image::StagingFile& file = *plan_->file_of(pid);
  image::StagingHeader& header = file.header();
  if (header.launcher == 0) {
    header.shared_state = shared_state_file_->get();
    parts_.agent_name.copy(header.agent_name.data(), header.agent_name.size() - 1);
    header.launcher = look_up_process(parts_.processes.started_pid(process)).value_or(ProcessEntry()).parent;
    std::ranges::copy(parts_.processes.streams_of(process), header.streams.begin());
  }
  return file;
}

void HostCapture::suspend(const SuspendRanks& order) {
  take_preparation();
  writer_.reset();
  attempt_ = order;
  plan_ = std::exchange(prepared_, nullptr);
  if (!plan_ || plan_->base().previous_images != order.base.previous_images ||
      plan_->base().most_memory != order.base.most_memory) {
    plan_.reset();
    plan_ = std::make_shared<StagingPlan>(order.base, list_pids());
  }
  shared_state_file_ = PacketChannel::share(os::create_memory_file("ductile-checkpoint"));
  shared_state_.emplace(*shared_state_file_).set_checkpoint(order.checkpoint);
  for (const control::Incarnation who : parts_.links.connected()) {
    const std::string path =
        order.write_own_images
            ? order.folder + '/' + SavedImage{who.process}.file_name()
            : image::path_for_others(stage(*parts_.links.connected_pid(who.process), who.process).file());
    parts_.links.send(
        who, PackedMessage(control::Suspend{order.attempt, who.started_in, path}, shared_state_file_));
  }
}

/// Only a companion that is an ancestor of the MPI program can fail the checkpoint for good. Any other may
/// end, so the checkpoint is tried again.
HostCapture::Refusal HostCapture::refuse(ProcessId process, const TreeProcess& companion,
                                         std::string_view reason, bool may_pass) const {
  const std::vector<control::Incarnation> ranks = parts_.links.connected();
  const char* relation = companion.is_around_rank ? "its program runs within"
                         : companion.place.parent ? "it has a child process,"
                                                  : "it has left a process in the background,";
  return {*std::ranges::find(ranks, process, &control::Incarnation::process),
          may_pass || !companion.is_around_rank ? SuspensionStage::obstructed : SuspensionStage::failed,
          fmt::format("{} {}, which cannot be saved: {}", relation, name_of_process(companion.entry.pid),
                      reason)};
}

std::optional<HostCapture::Refusal> HostCapture::find_failure(ProcessId process,
                                                              const TreeProcess& companion) {
  const image::StagingHeader& header = plan_->file_of(companion.entry.pid)->header();
  const StagingPhase phase = header.phase;
  return phase >= StagingPhase::failed ? std::optional(refuse(process, companion, header.failure.data(),
                                                              phase == StagingPhase::obstructed))
                                       : std::nullopt;
}

bool HostCapture::try_to_park(ProcessId process, const TreeProcess& companion, os::Nanoseconds waited,
                              std::optional<Refusal>& refusal) {
  const auto [pid, parent, state, group, session] = companion.entry;
  if (attempt_.write_own_images) {
    refusal = refuse(process, companion,
                     "the job was started by the first release, which saves only MPI programs", false);
    return false;
  }
  const image::StagingFile& staging = stage(pid, process);
  const StagingPhase phase = staging.header().phase;
  if (phase != StagingPhase::called) {
    refusal = find_failure(process, companion);
    return phase == StagingPhase::parked;
  }
  const bool has_handler = (read_status_number(pid, "SigCgt:", 16) >> (image::doorbell_signal - 1) & 1) != 0;
  if (state == 'T' || state == 't') {
    refusal = refuse(process, companion, "it is stopped", true);
  } else if (!has_handler && (state == 'S' || waited > companions_time)) {
    refusal =
        refuse(process, companion,
               "it is static or setuid, runs under a sanitizer, or has been started without LD_AUDIT", false);
  } else if (waited > (state == 'S' ? sleepers_time : companions_time)) {
    refusal = refuse(process, companion, "it blocks SIGURG, or has a handler of its own for that", true);
  } else if (has_handler) {
    ::sigqueue(pid, image::doorbell_signal, {.sival_int = staging.file().get()});
  }
  return false;
}

std::optional<HostCapture::Refusal> HostCapture::park_companions() {
  std::map<pid_t, os::Nanoseconds> first_calls;
  // The trees are whole once all processes that could change them were parked before they were listed.
  for (bool were_all_parked = false; shared_state_; ::usleep(were_all_parked ? 0 : 300)) {
    trees_ = list_rank_trees(parts_.links, parts_.processes);
    bool are_all_parked = true;
    std::optional<Refusal> refusal;
    for (const auto& [process, tree] : trees_) {
      if (std::ranges::none_of(tree, &TreeProcess::is_rank) || tree.size() > image::largest_tree) {
        const std::vector<control::Incarnation> ranks = parts_.links.connected();
        return Refusal{*std::ranges::find(ranks, process, &control::Incarnation::process),
                       SuspensionStage::obstructed,
                       tree.size() > image::largest_tree
                           ? fmt::format("it has more than {} processes", image::largest_tree)
                           : "its program does not descend from the process that was started for it"};
      }
      // Parents are parked first. A child of vfork shares the memory of its parent, which cannot park
      // meanwhile.
      std::vector<bool> is_parked;
      for (const TreeProcess& one : tree) {
        const bool is_due = !one.is_rank && (!one.place.parent || is_parked[*one.place.parent]);
        const os::Nanoseconds waited =
            is_due ? os::now() - first_calls.try_emplace(one.entry.pid, os::now()).first->second : 0;
        is_parked.push_back(one.is_rank || (is_due && try_to_park(process, one, waited, refusal)));
        if (refusal) {
          return refusal;
        }
        are_all_parked = are_all_parked && is_parked.back();
      }
    }
    if (are_all_parked && (std::exchange(were_all_parked, true) || first_calls.empty())) {
      break;
    }
    were_all_parked = are_all_parked;
  }
  return std::nullopt;
}

void HostCapture::tell_of_tree_files(const RankTree& tree) {
  const auto flip = [this](pid_t process, int descriptor) {
    std::atomic<std::uint32_t>& request = plan_->file_of(process)->header().descriptor_to_flip;
    const os::Nanoseconds deadline = os::now() + companions_time;
    for (request = descriptor + 1; request != 0; ::usleep(50)) {
      shared_state_->wake();
      if (os::now() > deadline || !is_running(process)) {
        fail(ErrorClass::other, "{} does not answer", name_of_process(process));
      }
    }
  };
  const std::vector<std::vector<image::TreeFile>> files = describe_tree_files(tree, flip);
  for (const TreeProcess& process : tree) {
    image::StagingHeader& header = plan_->file_of(process.entry.pid)->header();
    const std::vector<image::TreeFile>& own = files[process.place.member];
    if (own.size() > header.tree_file_room.size()) {
      fail(ErrorClass::other, "the processes of a rank share more than {} pipes, sockets and files",
           header.tree_file_room.size());
    }
    header.has_relatives = 1;
    header.tree_file_count = static_cast<std::uint32_t>(own.size());
    std::ranges::copy(own, header.tree_file_room.begin());
  }
}

void HostCapture::start_writer(const WriteImages& order,
                               const std::vector<std::pair<SavedImage, pid_t>>& images) {
  image::CheckpointWriter::Settings settings{
      .folder = attempt_.folder,
      .number = attempt_.checkpoint,
      .previous = plan_->previous(),
      .least_spare_memory = order.is_awaited ? 0 : plan_->least_spare_memory(),
      .spare_memory = spare_memory,
      .is_over = [this] { news_.notify(); }};
  for (const auto& [image, pid] : images) {
    if (std::error_code gone; image.process) {
      settings.directories.push_back(std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid), gone));
    }
    if (!image.process || !attempt_.write_own_images) {
      settings.images.emplace_back(image.file_name(), plan_->file_of(pid));
    }
    // If the job waits for the commit, a few staged blocks keep both the process and the writer busy.
    std::atomic<std::uint32_t>& most_ahead = plan_->file_of(pid)->header().most_ahead;
    most_ahead = order.is_awaited ? std::min<std::uint32_t>(most_ahead, 2 * image::pages_per_block)
                                  : most_ahead.load();
  }
  writer_.emplace(std::move(settings), file_store_);
  if (order.is_awaited) {
    writer_->hurry();
  }
}

std::optional<HostCapture::Refusal> HostCapture::write(const WriteImages& order, HostSaved& saved) {
  if (!shared_state_) {
    // This agent was started after the ranks were suspended, to hold a copy of the store.
    if (!order.segments.empty()) {
      fail(ErrorClass::other, "a host has joined meanwhile");
    }
    parts_.report(HostStored{order.attempt});
    return std::nullopt;
  }
  std::vector<std::pair<SavedImage, pid_t>> images;
  for (const auto& [process, tree] : trees_) {
    if (tree.size() > 1) {
      tell_of_tree_files(tree);
    }
    for (const TreeProcess& one : tree) {
      images.emplace_back(
          saved.images.emplace_back(SavedImage{.process = process, .host = parts_.host, .place = one.place}),
          one.entry.pid);
    }
  }
  std::vector<int> segments;
  for (const control::SegmentFile& segment : order.segments) {
    segments.push_back(parts_.files.segment(segment.segment, segment.size)->get());
  }
  if (!segments.empty()) {
    // The store's image comes first, since the agent hears of no rank's failure while it waits for the
    // writer.
    images.emplace(images.begin(), SavedImage{.host = parts_.host}, ::getpid());
  }
  start_writer(order, images);
  shared_state_->announce(image::SharedCheckpointState::Stage::writing);
  if (!segments.empty()) {
    const image::StagingFile& staging = *plan_->file_of(::getpid());
    image::save_memory_files({staging.file().get(), staging.header()}, segments, *shared_state_);
  }
  return await_companions();
}

std::optional<HostCapture::Refusal> HostCapture::await_companions() {
  for (bool is_any_busy = true; is_any_busy; is_any_busy ? ::usleep(300) : 0) {
    is_any_busy = false;
    for (const auto& [process, tree] : trees_) {
      for (const TreeProcess& one : tree) {
        const image::StagingHeader& header = plan_->file_of(one.entry.pid)->header();
        if (header.phase >= StagingPhase::failed && !one.is_rank) {
          return find_failure(process, one);
        }
        // A rank reports its own failure. The writer would wait for it, and the companions for the writer.
        if (header.phase >= StagingPhase::failed || (!is_running(one.entry.pid) && one.is_rank)) {
          return std::nullopt;
        }
        if (!one.is_rank && header.phase != StagingPhase::captured) {
          if (!is_running(one.entry.pid)) {
            return refuse(process, one, "it has been killed meanwhile", true);
          }
          is_any_busy = true;
        }
      }
    }
  }
  return std::nullopt;
}

void HostCapture::store() {
  if (writer_) {
    last_sizes_ = plan_->list_sizes();
    writer_->hurry();
  }
}

void HostCapture::release() {
  if (shared_state_) {
    shared_state_->announce(image::SharedCheckpointState::Stage::over);
    shared_state_.reset();
  }
}

void HostCapture::end(const EndCapture& order) {
  if (order.committed && shared_state_) {
    shared_state_->note_commit();
  }
  if (order.committed && !attempt_.write_own_images) {
    for (const auto& [process, tree] : trees_) {
      parts_.links.send_if_welcomed(process, control::CheckpointCommitted{*order.committed});
    }
  }
  if (preparer_.joinable()) {
    preparer_.join();
  }
  is_prepared_ = false;
  writer_.reset();
  prepared_.reset();
  plan_.reset();
  trees_.clear();
}

void HostCapture::report_news() {
  if (is_prepared_) {
    take_preparation();
  }
  if (const auto outcome = writer_ ? writer_->outcome() : std::nullopt) {
    writer_.reset();
    parts_.report(HostStored{attempt_.attempt, outcome->failure, outcome->may_pass});
  }
}

}  // namespace ductile::launcher
