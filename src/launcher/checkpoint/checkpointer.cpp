#include "launcher/checkpoint/checkpointer.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error_of.hpp"
#include "base/version.hpp"
#include "base/wire.hpp"
#include "launcher/checkpoint/bundles.hpp"
#include "launcher/checkpoint/moves.hpp"
#include "launcher/checkpoint/playback_orders.hpp"
#include "launcher/checkpoint/same_case.hpp"
#include "launcher/checkpoint/snapshot.hpp"
#include "launcher/common/format.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

using Source = control::CheckpointAsked::Source;
using StorageOutcome = control::StorageNews::Outcome;

SavedLaunch describe_new_launch(const LaunchPlan& plan) {
  std::vector<std::uint32_t> ranks(plan.programs().size());
  for (const control::Seat& seat : plan.job.seats) {
    ++ranks[seat.program];
  }
  return describe_launch(plan.programs(), std::move(ranks), plan.resolver.plan().input_rank.has_value());
}

/// Ranks of all releases tell the cause in these words, whatever the locale.
bool tells_of_full_disk(const std::string& reason) {
  return std::ranges::any_of(std::array{ENOSPC, EDQUOT}, [&](int error) {
    return reason.find(::strerrordesc_np(error)) != std::string::npos;
  });
}

}  // namespace

Checkpointer::Checkpointer(Job job, Origin& origin)
    : job_(std::move(job)),
      settings_(origin.options.checkpoints),
      directory_(std::move(origin.directory)),
      saved_(std::exchange(origin.saved, std::nullopt)),
      older_(std::move(origin.older)),
      is_continued_(origin.launch.has_value()),
      launch_(saved_ ? *origin.launch : describe_new_launch(job_.plan)),
      files_(job_.loop, job_.agents, launch_, settings_.accepts_file_changes,
             {[this](const std::string& text) { report(text); },
              [this] { return job_.hurried_status().has_value(); }}),
      schedule_(job_.loop, [this] { job_.emit(control::CheckpointAsked{Source::schedule}); }),
      watch_(job_.loop,
             [this] {
               job_.emit(control::StorageNews{watched_, StorageOutcome::overdue, obstacle_});
             }),
      next_try_(job_.loop,
                [this] {
                  job_.emit(control::CheckpointAsked{Source::signal, true});
                }),
      due_(job_.loop,
           [this] {
             job_.emit(control::StorageNews{attempt_, StorageOutcome::due});
           }),
      progress_timer_(job_.loop, [this] { show_progress(); }),
      input_wait_(job_.loop, [this] { commit_if_due(); }) {
  launch_.job_name = job_.commands.job_name();
  launch_.flags = origin.options.restart_flags;
  if (settings_.interval || settings_.signal || directory_) {
    open_directory();
  }
  if (origin.launch && !saved_) {
    // It starts again, and takes over the undo log of its earlier start.
    launch_.lineage = origin.launch->lineage;
    launch_.relocation = origin.launch->relocation;
  }
}

std::string Checkpointer::choose_directory() const {
  return launch_.directory.empty() ? default_checkpoint_directory(job_.commands.job_name())
                                   : launch_.directory;
}

void Checkpointer::settle(const std::string& directory) {
  if (launch_.directory.empty()) {
    settle_in(launch_, directory);
    add_checksums(launch_);
  }
}

void Checkpointer::open_directory() {
  if (!directory_) {
    directory_ = std::make_unique<CheckpointDirectory>(choose_directory());
  }
  settle(directory_->path());
}

void Checkpointer::set_schedule() {
  if (settings_.interval) {
    schedule_.start(*settings_.interval);
  }
}

bool Checkpointer::try_to_take(int signal) {
  if (signal == settings_.signal) {
    is_signalled_ = true;
    last_failure_.clear();
    job_.emit(control::CheckpointAsked{Source::signal, true});
  }
  return signal == settings_.signal;
}

control::Event Checkpointer::screen(control::Event event) {
  using Stage = control::Suspension::Stage;
  const auto* said = std::get_if<control::Said>(&event);
  const auto* refusal = said != nullptr ? std::get_if<control::Suspension>(&said->message) : nullptr;
  const auto* news = std::get_if<control::StorageNews>(&event);
  const bool is_refused =
      refusal != nullptr && refusal->attempt == attempt_ && refusal->stage >= Stage::failed;
  if (!is_refused &&
      (news == nullptr || news->attempt != attempt_ || news->outcome != StorageOutcome::failed)) {
    return event;
  }
  const std::string& reason = is_refused ? refusal->reason : news->reason;
  if (postponed_ == attempt_) {
    // Another rank has met the same.
  } else if (tells_of_full_disk(reason) && try_to_free_space()) {
    watch_.start(settings_.patience);
    due_.start(0);
  } else if (is_refused && refusal->stage == Stage::obstructed && watch_.running() &&
             job_.controller.members().is_live(said->who)) {
    obstacle_ = fmt::format("{} cannot be saved: {}", job_.controller.name(said->who.process), reason);
    postponement_ = std::clamp(2 * postponement_, 20 * os::millisecond, 250 * os::millisecond);
    due_.start(postponement_);
  } else {
    return event;
  }
  postponed_ = attempt_;
  return control::StorageNews{attempt_, StorageOutcome::postponed};
}

void Checkpointer::carry_out(const control::StorageOrder& order) {
  using Step = control::StorageOrder::Step;
  try {
    switch (order.step) {
      case Step::watch:
        watched_ = order.attempt;
        obstacle_.clear();
        postponement_ = 0;
        return watch_.start(settings_.patience);
      case Step::drain:
        began_ = os::now();
        return drain_time_.reset();
      case Step::suspend:
        return suspend(order.attempt);
      case Step::write:
        return write(order.attempt);
      case Step::commit:
        is_commit_due_ = true;
        return commit_if_due();
      case Step::release:
        return release();
      case Step::finish_restart:
        job_.agents.order_all(FinishRevival{});
        end_progress();
        job_.record({"restored"});
        return set_schedule();
    }
  } catch (const std::exception& error) {
    job_.emit(control::StorageNews{order.attempt, StorageOutcome::failed, os::describe(error)});
  }
}

void Checkpointer::suspend(control::Attempt attempt) {
  drain_time_ = drain_time_.value_or(os::now() - began_);
  attempt_ = attempt;
  postponed_.reset();
  open_directory();
  folder_ = directory_->begin();
  job_.commands.note_checkpoint_folder(folder_);
  is_committed_ = false;
  job_.output.set_held(true);
  job_.agents.order_all(SuspendRanks{attempt, folder_, directory_->next_number()});
}

void Checkpointer::write(control::Attempt attempt) {
  manifest_ = {.release = std::string(version()),
               .link_version = link_version_,
               .date = present_date(),
               .controller = encode_snapshot({job_.controller.snapshot(), job_.list_alarms()})};
  const control::SegmentLedger& ledger = job_.controller.segments();
  std::map<HostId, WriteImages> orders;
  std::map<HostId, SavedImage> stores;
  for (const control::SegmentId segment : ledger.list()) {
    if (const std::vector<HostId>& holders = ledger.holders_of(segment); !holders.empty()) {
      orders[holders.front()].segments.push_back(*ledger.find(segment));
      stores.try_emplace(holders.front(), SavedImage{.host = holders.front()})
          .first->second.segments.push_back(segment);
    }
  }
  for (auto& [host, store] : stores) {
    manifest_.images.push_back(std::move(store));
  }
  job_.input.read_ahead();
  unsaved_ = job_.agents.hosts();
  for (const HostId host : job_.agents.hosts()) {
    job_.agents.order(host, WriteImages{attempt, std::move(orders[host].segments)});
  }
}

void Checkpointer::hear(HostId host, const HostSaved& report) {
  if (report.attempt != attempt_ || !unsaved_.contains(host)) {
    return;
  }
  if (report.failure) {
    return job_.emit(control::StorageNews{attempt_, StorageOutcome::failed, *report.failure});
  }
  for (const auto& [process, time] : report.times) {
    manifest_.images.push_back({process, host, time});
  }
  unsaved_.erase(host);
  commit_if_due();
}

void Checkpointer::forget(HostId host) {
  if (unsaved_.contains(host)) {
    job_.emit(control::StorageNews{attempt_, StorageOutcome::disturbed});
  }
}

void Checkpointer::commit_if_due() {
  try {
    if (is_commit_due_ && !job_.input.has_read_ahead()) {
      input_wait_.start(os::millisecond);
    } else if (unsaved_.empty() && std::exchange(is_commit_due_, false)) {
      commit();
    }
  } catch (const std::exception& error) {
    job_.emit(control::StorageNews{attempt_, StorageOutcome::failed, os::describe(error)});
  }
}

void Checkpointer::complete_manifest(const std::vector<image::ImageFile>& images) {
  manifest_.launch = launch_;
  manifest_.directory_inode = undo::examine(launch_.directory).value().stamp.inode;
  manifest_.unwritten_files = find_unwritten_files(images, running_since_, unwritten_before_);
  manifest_.lines = job_.output.list_unfinished_lines();
  manifest_.output_sizes = job_.output.list_file_sizes();
  std::string unread;
  std::tie(manifest_.input, unread) = job_.input.freeze();
  if (!unread.empty()) {
    undo::write_durably(folder_ + unread_input_file, unread);
  }
}

void Checkpointer::commit() {
  std::ranges::sort(manifest_.images, {},
                    [](const SavedImage& image) { return std::pair(!image.process, image.process); });
  std::vector<image::ImageFile> images = directory_->collect_images(manifest_);
  complete_manifest(images);
  job_folder().segments().create(directory_->next_number());
  const CheckpointFolder folder = directory_->commit(manifest_);
  note_latest(folder);
  is_committed_ = true;
  crashes_.clear();
  record_from(folder.number);

  // What cannot be removed now goes with the next.
  error_of([&] { prune(settings_.kept); });
  job_.record({"checkpoint",
               {{"number", std::int64_t{latest_->number}},
                {"path", latest_->path},
                {"bytes", static_cast<std::int64_t>(latest_->bytes)},
                {"microseconds", (os::now() - began_) / os::microsecond},
                {"drain_microseconds", *drain_time_ / os::microsecond}}});
  const bool may_move = job_.controller.plan().hosts.size() > 1;
  job_.emit(control::StorageNews{
      attempt_,
      StorageOutcome::committed,
      {},
      may_move ? find_bundles({folder, manifest_, std::move(images)}) : std::vector<ProcessSet>()});
}

void Checkpointer::note_latest(const CheckpointFolder& folder) {
  latest_ = {folder.number, folder.path, manifest_.date, manifest_.count_ranks(), manifest_.count_bytes()};
  job_.commands.note_checkpoint(latest_);
}

void Checkpointer::release() {
  job_.agents.order_all(ReleaseRanks{is_committed_});
  job_.input.thaw();
  job_.output.set_held(false);
  unsaved_.clear();
  is_commit_due_ = false;
  if (directory_) {
    directory_->abandon();
  }
}

void Checkpointer::tell_of_failure(const control::CheckpointOver& verdict) {
  const auto is_scheduled = [](const control::CheckpointAsked& wish) {
    return wish.source == Source::schedule;
  };
  const bool is_routine = !verdict.requests.empty() && std::ranges::all_of(verdict.requests, is_scheduled);
  if (is_routine && verdict.is_too_late) {
    return;
  }
  job_.perform({control::Record{"checkpoint_failed", {{"reason", *verdict.failure}}}});
  if ((!is_routine && !is_signalled_) || verdict.failure != last_failure_) {
    report(fmt::format("the checkpoint has failed, and {}: {}",
                       is_signalled_ ? "is tried again while the job goes on" : "the job goes on",
                       *verdict.failure));
  }
}

void Checkpointer::carry_out(const control::CheckpointOver& verdict) {
  for (const control::CheckpointAsked& wish : verdict.requests) {
    if (wish.source == Source::command) {
      job_.commands.answer(control::ClientId{wish.client}, {verdict.failure, latest_});
    } else if (wish.source == Source::signal) {
      is_signalled_ = verdict.failure && !verdict.is_too_late;
      is_signalled_ ? next_try_.start(os::second) : void();
    }
  }
  if (verdict.failure) {
    tell_of_failure(verdict);
  } else if (std::ranges::any_of(verdict.requests, &control::CheckpointAsked::stops)) {
    for (const UnfinishedLine& line : manifest_.lines) {
      job_.output.drop_unfinished_lines(line.process);
    }
    error_of([this] { job_folder().note_ending(JobFolder::Ending::stopped); });
    report(fmt::format("stopping after checkpoint {}; `ductile restart {}` continues the job",
                       latest_->number, directory_->path()));
  }
  last_failure_ = verdict.failure.value_or("");
  set_schedule();
}

}  // namespace ductile::launcher
