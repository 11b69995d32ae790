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

/// Ranks of all releases describe a full disk in the words of words_for_errno, whatever the locale.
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
        return write();
      case Step::commit:
        draft_.value().have_ranks_written = true;
        return advance();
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
  attempt_ = attempt;
  if (is_in_background()) {
    // A rank has asked while the checkpoint before is still being stored. Its end makes this one due.
    postponed_ = attempt;
    return report(attempt, StorageOutcome::postponed);
  }
  drain_time_ = drain_time_.value_or(os::now() - began_);
  postponed_.reset();
  draft_ = {.attempt = attempt,
            .folder = storage_.directory().begin(),
            .began = began_,
            .drain_time = *drain_time_};
  job_.commands.note_checkpoint_folder(draft_->folder);
  job_.output.set_held(true);
  for (const HostId host : job_.agents.hosts()) {
    CaptureBase base = is_cautious_ ? CaptureBase{.most_memory = 0} : requests_.base_for(host);
    job_.agents.order(host, SuspendRanks{attempt, draft_->folder, storage_.directory().next_number(),
                                         std::move(base), storage_.has_first_ranks()});
  }
}

void Checkpointer::write() {
  Draft& draft = draft_.value();
  draft.manifest = {
      .release = std::string(version()),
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
    draft.manifest.images.push_back(std::move(store));
  }
  job_.input.read_ahead();
  draft.unsaved = draft.unstored = job_.agents.hosts();
  const bool is_awaited = is_cautious_ || job_.controller.checkpoint_holds_job();
  for (const HostId host : job_.agents.hosts()) {
    job_.agents.order(host, WriteImages{draft.attempt, std::move(orders[host].segments), is_awaited});
  }
}

void Checkpointer::hear(HostId host, const HostSaved& saved) {
  if (!draft_ || saved.attempt != draft_->attempt || !draft_->unsaved.contains(host)) {
    return;
  }
  if (saved.failure) {
    return report(attempt_, StorageOutcome::failed, *saved.failure);
  }
  std::ranges::copy(saved.images, std::back_inserter(draft_->manifest.images));
  draft_->manifest.input_positions.insert(saved.input_positions.begin(), saved.input_positions.end());
  draft_->unsaved.erase(host);
  if (draft_->have_ranks_written) {
    advance_.start(0);
  }
}

void Checkpointer::hear(HostId host, const HostStored& stored) {
  if (draft_ && stored.attempt == draft_->attempt && draft_->unstored.contains(host)) {
    stored.failure ? void(draft_->failure = stored) : void(draft_->unstored.erase(host));
    advance_.start(0);
  }
}

void Checkpointer::on_host_ended(HostId host) {
  requests_.on_host_ended(host);
  if (!draft_) {
    return;
  }
  if (!draft_->has_segment && (draft_->unsaved.contains(host) || draft_->unstored.contains(host))) {
    report(attempt_, StorageOutcome::disturbed);
  }
  // The draft may be captured before the controller reads that report, and must not wait for the host then.
  hear(host, HostStored{draft_->attempt, "a host has left before it had stored its part", true});
}

void Checkpointer::advance() {
  try {
    if (!draft_) {
      return;
    }
    // What follows a capture depends on whether the controller, which is yet to hear of it, lets the job go
    // on.
    const bool awaits_controller = draft_->has_segment && !is_in_background() && !job_.events.empty();
    const bool awaits_input = !draft_->failure && draft_->have_ranks_written && !draft_->is_captured &&
                              !job_.input.has_read_ahead();
    if (awaits_controller || awaits_input) {
      advance_.start(os::millisecond);
    } else if (const std::optional<HostStored> stored = std::exchange(draft_->failure, std::nullopt)) {
      fail(*stored->failure, stored->may_pass);
    } else if (draft_->have_ranks_written && draft_->unsaved.empty()) {
      if (!draft_->is_captured) {
        capture();
      }
      if (draft_->unstored.empty()) {
        commit();
      }
    }
  } catch (const std::exception& error) {
    fail(os::describe(error), false);
  }
  job_.agents.flush();
}

void Checkpointer::capture() {
  Manifest& manifest = draft_->manifest;
  draft_->is_captured = true;
  storage_.describe_job(manifest);
  manifest.lines = job_.output.list_unfinished_lines();
  manifest.output_sizes = job_.output.list_file_sizes();
  std::tie(manifest.input, draft_->unread_input) = job_.input.freeze();
  // If all is stored already, the commit follows at once, and the controller must hear how that ends.
  if (!draft_->unstored.empty() && !is_cautious_ && !storage_.has_first_ranks() &&
      !job_.controller.checkpoint_holds_job()) {
    storage_.note_capture();
    draft_->has_segment = true;
    report(attempt_, StorageOutcome::captured);
  }
  job_.agents.order_all(StoreImages{});
}

void Checkpointer::commit() {
  Draft& draft = *draft_;
  Manifest& manifest = draft.manifest;
  std::ranges::sort(manifest.images, {}, [](const SavedImage& image) {
    return std::tuple(!image.process, image.process, image.place.member);
  });
  if (!draft.unread_input.empty()) {
    undo::write_durably(draft.folder + unread_input_file, draft.unread_input);
  }
  std::vector<image::ImageFile> images = storage_.directory().collect_images(manifest);
  storage_.describe_images(manifest, images);
  manifest.image_time = manifest.examine_image_time(draft.folder);
  if (!draft.has_segment) {
    storage_.note_capture();
  }
  const CheckpointFolder folder = storage_.directory().commit(manifest);
  const os::Nanoseconds time = os::now() - draft.began;
  storage_.note_commit(folder, manifest);
  job_.log.record({"checkpoint",
                   {{"number", std::int64_t{folder.number}},
                    {"path", folder.path},
                    {"bytes", static_cast<std::int64_t>(manifest.bytes)},
                    {"written_bytes", static_cast<std::int64_t>(manifest.written_bytes)},
                    {"microseconds", time / os::microsecond},
                    {"pause_microseconds", draft.pause.value_or(time) / os::microsecond},
                    {"drain_microseconds", draft.drain_time / os::microsecond}}});
  is_cautious_ = false;
  const bool was_in_background = is_in_background();
  const std::vector<control::CheckpointAsked> requests = draft.requests;
  if (!was_in_background) {
    const bool may_move = job_.controller.plan().hosts.size() > 1;
    job_.events.push(control::StorageNews{
        draft.attempt,
        StorageOutcome::committed,
        {},
        may_move ? find_bundles({folder, manifest, std::move(images)}) : std::vector<ProcessSet>()});
  }
  drop_draft(folder.number);
  if (was_in_background) {
    conclude({requests});
  }
}

void Checkpointer::fail(const std::string& reason, bool may_pass) {
  const bool tries_again = may_pass && !is_cautious_;
  is_cautious_ = is_cautious_ || may_pass;
  if (!is_in_background()) {
    draft_->have_ranks_written = draft_->has_segment = false;
    return report(attempt_, tries_again ? StorageOutcome::disturbed : StorageOutcome::failed, reason);
  }
  const std::vector<control::CheckpointAsked> requests = draft_->requests;
  drop_draft();
  if (!tries_again && !(tells_of_full_disk(reason) && storage_.try_to_free_space())) {
    return conclude({requests, reason});
  }
  is_cautious_ = may_pass;
  for (const control::CheckpointAsked& request : requests) {
    requests_.take(request);
  }
}

void Checkpointer::drop_draft(std::optional<std::uint32_t> committed) {
  if (is_in_background() && postponed_ == attempt_) {
    postponement_end_.start(0);
  }
  draft_.reset();
  job_.agents.order_all(EndCapture{committed});
  job_.commands.note_checkpoint_folder({});
  storage_.abandon_attempt();
  requests_.review();
}

void Checkpointer::finish_storing() {
  // Whoever has asked the job to end waits no longer than this.
  constexpr os::Nanoseconds last_chance = 10 * os::second;
  Timer look(job_.loop, [] {});
  std::optional<os::Nanoseconds> deadline;
  job_.agents.flush();
  job_.loop.run_until([&] {
    if (!look.running()) {
      look.start(100 * os::millisecond);
    }
    deadline = deadline || !job_.events.interrupt_status() ? deadline : os::now() + last_chance;
    return !is_in_background() || os::now() > deadline.value_or(os::never) ||
           std::ranges::any_of(draft_->unstored, [this](HostId host) { return job_.agents.is_lost(host); });
  });
  if (is_in_background()) {
    drop_draft();
  }
}

void Checkpointer::repeat_signal_request() {
  if (is_signalled_) {
    signal_retry_.start(0);
  }
}

void Checkpointer::release() {
  if (draft_ && draft_->has_segment && !draft_->pause) {
    draft_->pause = os::now() - draft_->began;
  }
  job_.agents.order_all(ReleaseRanks{});
  job_.input.thaw();
  job_.output.set_held(false);
  is_in_background() ? advance_.start(0) : drop_draft();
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
  if (is_in_background() && !result.failure) {
    std::ranges::copy(result.requests, std::back_inserter(draft_->requests));
    return;
  }
  if (!is_in_background()) {
    drop_draft();
  }
  conclude(result);
}

void Checkpointer::conclude(const control::CheckpointOver& result) {
  for (const control::CheckpointAsked& request : result.requests) {
    if (request.source == Source::before_evacuation) {
      requests_.note_checkpoint_before_evacuation(!result.failure);
    } else if (request.source == Source::command) {
      job_.commands.answer(control::ClientId{request.client}, {result.failure, storage_.latest()});
    } else if (request.source == Source::signal) {
      is_signalled_ = result.failure && !result.is_too_late;
      if (is_signalled_) {
        signal_retry_.start(os::second);
      }
    }
  }
  if (result.failure) {
    tell_of_failure(result);
  } else if (std::ranges::any_of(result.requests, &control::CheckpointAsked::stops)) {
    for (const UnfinishedLine& line : storage_.latest_manifest().lines) {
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
