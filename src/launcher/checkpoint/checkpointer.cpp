#include "launcher/checkpoint/checkpointer.hpp"

#include <algorithm>
#include <cstring>

#include "base/error_of.hpp"
#include "base/version.hpp"
#include "base/wire.hpp"
#include "launcher/checkpoint/bundles.hpp"
#include "launcher/common/format.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

/// Ranks of all releases tell the cause in these words, whatever the locale.
bool tells_of_full_disk(const std::string& reason) {
  return std::ranges::any_of(std::array{ENOSPC, EDQUOT}, [&](int error) {
    return reason.find(os::words_for_errno(error)) != std::string::npos;
  });
}

}  // namespace

void Checkpointer::schedule_next() {
  if (settings_.interval) {
    schedule_.start(*settings_.interval);
  }
}

bool Checkpointer::try_to_handle_signal(int signal) {
  if (signal == settings_.signal) {
    is_signalled_ = true;
    last_failure_.clear();
    ask_for_last_checkpoint();
  }
  return signal == settings_.signal;
}

control::Event Checkpointer::postpone_if_passing(control::Event event) {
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
    // Another rank has already postponed this attempt.
  } else if (tells_of_full_disk(reason) && storage_.try_to_free_space()) {
    patience_.start(settings_.patience);
    postponement_end_.start(0);
  } else if (is_refused && refusal->stage == Stage::obstructed && patience_.running() &&
             job_.controller.members().is_live(said->who)) {
    obstacle_ = fmt::format("{} cannot be saved: {}", job_.controller.name(said->who.process), reason);
    postponement_ = std::clamp(2 * postponement_, 20 * os::millisecond, 250 * os::millisecond);
    postponement_end_.start(postponement_);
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
        return patience_.start(settings_.patience);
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
        job_.agents.order_all(FinishRestore{});
        job_.log.end_progress();
        job_.log.record({"restored"});
        return schedule_next();
    }
  } catch (const std::exception& error) {
    report(order.attempt, StorageOutcome::failed, os::describe(error));
  }
}

void Checkpointer::suspend(control::Attempt attempt) {
  drain_time_ = drain_time_.value_or(os::now() - began_);
  attempt_ = attempt;
  postponed_.reset();
  folder_ = storage_.directory().begin();
  job_.commands.note_checkpoint_folder(folder_);
  is_committed_ = false;
  job_.output.set_held(true);
  job_.agents.order_all(SuspendRanks{attempt, folder_, storage_.directory().next_number()});
}

void Checkpointer::write(control::Attempt attempt) {
  manifest_ = {.release = std::string(version()),
               .date = present_date(),
               .controller = wire::encode(Snapshot{job_.controller.snapshot(), job_.events.list_alarms()})};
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

void Checkpointer::on_host_saved(HostId host, const HostSaved& saved) {
  if (saved.attempt != attempt_ || !unsaved_.contains(host)) {
    return;
  }
  if (saved.failure) {
    return report(attempt_, StorageOutcome::failed, *saved.failure);
  }
  for (const auto& [process, time] : saved.times) {
    manifest_.images.push_back({process, host, time});
  }
  manifest_.input_positions.insert(saved.input_positions.begin(), saved.input_positions.end());
  unsaved_.erase(host);
  commit_if_due();
}

void Checkpointer::on_host_ended(HostId host) {
  if (unsaved_.contains(host)) {
    report(attempt_, StorageOutcome::disturbed);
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
    report(attempt_, StorageOutcome::failed, os::describe(error));
  }
}

void Checkpointer::complete_manifest(const std::vector<image::ImageFile>& images) {
  storage_.complete(manifest_, images);
  manifest_.lines = job_.output.list_unfinished_lines();
  manifest_.output_sizes = job_.output.list_file_sizes();
  manifest_.image_time = manifest_.examine_image_time(folder_);
  std::string unread;
  std::tie(manifest_.input, unread) = job_.input.freeze();
  if (!unread.empty()) {
    undo::write_durably(folder_ + unread_input_file, unread);
  }
}

void Checkpointer::commit() {
  std::ranges::sort(manifest_.images, {},
                    [](const SavedImage& image) { return std::pair(!image.process, image.process); });
  std::vector<image::ImageFile> images = storage_.directory().collect_images(manifest_);
  complete_manifest(images);
  storage_.job_folder().segments().create(storage_.directory().next_number());
  const CheckpointFolder folder = storage_.directory().commit(manifest_);
  is_committed_ = true;
  storage_.note_commit(folder, manifest_);
  job_.log.record({"checkpoint",
                   {{"number", std::int64_t{storage_.latest()->number}},
                    {"path", storage_.latest()->path},
                    {"bytes", static_cast<std::int64_t>(storage_.latest()->bytes)},
                    {"microseconds", (os::now() - began_) / os::microsecond},
                    {"drain_microseconds", *drain_time_ / os::microsecond}}});
  const bool may_move = job_.controller.plan().hosts.size() > 1;
  job_.events.push(control::StorageNews{
      attempt_,
      StorageOutcome::committed,
      {},
      may_move ? find_bundles({folder, manifest_, std::move(images)}) : std::vector<ProcessSet>()});
}

void Checkpointer::repeat_signal_request() {
  if (is_signalled_) {
    signal_retry_.start(0);
  }
}

void Checkpointer::release() {
  job_.agents.order_all(ReleaseRanks{is_committed_});
  job_.input.thaw();
  job_.output.set_held(false);
  unsaved_.clear();
  is_commit_due_ = false;
  storage_.abandon_attempt();
}

void Checkpointer::tell_of_failure(const control::CheckpointOver& result) {
  const auto is_scheduled = [](const control::CheckpointAsked& request) {
    return request.source == Source::schedule;
  };
  const bool is_routine = !result.requests.empty() && std::ranges::all_of(result.requests, is_scheduled);
  if (is_routine && result.is_too_late) {
    return;
  }
  job_.log.record({"checkpoint_failed", {{"reason", *result.failure}}});
  if ((!is_routine && !is_signalled_) || result.failure != last_failure_) {
    job_.log.tell_user(fmt::format("the checkpoint has failed, and {}: {}",
                                   is_signalled_ ? "is tried again while the job goes on" : "the job goes on",
                                   *result.failure));
  }
}

void Checkpointer::carry_out(const control::CheckpointOver& result) {
  for (const control::CheckpointAsked& request : result.requests) {
    if (request.source == Source::command) {
      job_.commands.answer(control::ClientId{request.client}, {result.failure, storage_.latest()});
    } else if (request.source == Source::signal) {
      is_signalled_ = result.failure && !result.is_too_late;
      is_signalled_ ? signal_retry_.start(os::second) : void();
    }
  }
  if (result.failure) {
    tell_of_failure(result);
  } else if (std::ranges::any_of(result.requests, &control::CheckpointAsked::stops)) {
    for (const UnfinishedLine& line : manifest_.lines) {
      job_.output.drop_unfinished_lines(line.process);
    }
    error_of([this] { storage_.job_folder().note_ending(JobFolder::Ending::stopped); });
    job_.log.tell_user(fmt::format("stopping after checkpoint {}; `ductile restart {}` continues the job",
                                   storage_.latest()->number, storage_.directory().path()));
  }
  last_failure_ = result.failure.value_or("");
  schedule_next();
}

}  // namespace ductile::launcher
