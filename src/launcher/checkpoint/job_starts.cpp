// How the Checkpointer sets a job going: afresh, from a checkpoint, or again after a failure.

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/checkpoint/bundles.hpp"
#include "launcher/checkpoint/checkpointer.hpp"
#include "launcher/checkpoint/legacy/link_2.hpp"
#include "launcher/checkpoint/same_case.hpp"
#include "launcher/checkpoint/snapshot.hpp"
#include "launcher/common/format.hpp"
#include "os/signal_name.hpp"

namespace ductile::launcher {
namespace {

constexpr int most_crashes = 3;

JobFiles::Placement placement_of(const control::Controller& controller) {
  JobFiles::Placement placement;
  for (const auto& [process, member] : controller.members().all()) {
    placement[member.host].append(process);
  }
  return placement;
}

JobOutput::FileSizes output_sizes_of(const Manifest& manifest, const SavedLaunch& launch) {
  JobOutput::FileSizes sizes;
  for (const auto& [path, size] : manifest.output_sizes) {
    sizes[launch.relocation.apply(path)] = size;
  }
  return sizes;
}

}  // namespace

void Checkpointer::start() {
  std::optional<Error> error;
  std::string advice;
  if (saved_) {
    progress_.emplace(fmt::format("restoring {} ranks", saved_->manifest.count_ranks()));
    show_progress();
    error = error_of([this] {
      return_to(*std::exchange(saved_, std::nullopt), std::move(older_), job_.plan.job.hosts,
                job_.plan.job.limits, std::nullopt);
    });
  } else if (is_continued_) {
    report("starting again, since the job was cut short before its first checkpoint");
    advice = fmt::format("; remove '{}' to start on the files as they are", job_folder().path());
    error = error_of([this] { return_to_start(); });
  }
  if (error) {
    give_up(error->what() + advice, job_.hurried_status().value_or(control::exit_status::error));
  } else if (!latest_) {
    start_afresh();
  }
}

void Checkpointer::give_up(const std::string& reason, int status) {
  job_.perform(
      {control::Report{reason}, control::Record{"end", {{"status", status}}}, control::Finish{status}});
}

void Checkpointer::show_progress() {
  if (progress_) {
    progress_->update({});
    progress_timer_.start(Progress::interval);
  }
}

void Checkpointer::bind_ranks() {
  for (const auto& [host, processes] : placement_of(job_.controller)) {
    job_.agents.order(host, BindRanks{processes});
  }
}

void Checkpointer::record_from(std::uint32_t segment) {
  if (legacy::keeps_undo_log(link_version_)) {
    files_.record(segment, job_.controller.plan().hosts.size() > 1);
  }
  job_.input.keep_journal(job_folder().input_journal());
}

void Checkpointer::start_afresh() {
  if (settings_.resumes || job_.plan.job.limits.on_failure == control::OnFailure::restart) {
    const auto error = error_of([this] {
      settle(CheckpointDirectory::create(choose_directory()));
      job_folder().segments().create(0);
      settings_.resumes ? job_folder().keep_launch(launch_) : void();
      record_from(0);
    });
    error ? files_.note_failure(0, error->what()) : void();
  }
  is_running_ = true;
  running_since_ = present_date();
  bind_ranks();
  job_.perform(job_.controller.start());
  set_schedule();
}

void Checkpointer::return_to_start() {
  if (const auto error = error_of([this] {
        job_.input.check_rewind(std::nullopt);
        files_.check_return(nullptr, placement_of(job_.controller), job_.output.plan_file_sizes({}));
        files_.take_back();
      })) {
    fail(ErrorClass::other, "it cannot return to its start: {}", error->what());
  }
  job_.input.rewind(std::nullopt);
  job_.output.continue_files({});
}

void Checkpointer::carry_out(const control::Revive& order) {
  const std::set<control::SegmentId> segments(order.segments.begin(), order.segments.end());
  std::set<HostId> origins;
  for (const SavedImage& image : manifest_.images) {
    if (image.process ? order.processes.contains(*image.process)
                      : std::ranges::any_of(image.segments,
                                            [&](control::SegmentId id) { return segments.contains(id); })) {
      origins.insert(image.host);
    }
  }
  for (const ProcessId process : order.processes) {
    job_.output.drop_unfinished_lines(process);
  }
  for (const UnfinishedLine& line : manifest_.lines) {
    if (order.processes.contains(line.process)) {
      job_.output.begin_line(line, job_.controller.plan().hosts.at(number(order.host)).name);
    }
  }
  BeginRevival revival{order, latest_->path, {}, launch_.relocation};
  std::ranges::copy_if(manifest_.images, std::back_inserter(revival.images),
                       [&](const SavedImage& image) { return origins.contains(image.host); });
  job_.agents.route(order, revival);
}

void Checkpointer::return_to(SavedJob saved, std::vector<CheckpointFolder> older,
                             const std::vector<control::Host>& hosts, const control::Limits& limits,
                             const std::optional<std::string>& cause) {
  const auto warn = [this](const std::string& text) { report(text); };
  while (true) {
    const Snapshot snapshot = decode_snapshot(saved.manifest);
    control::Controller controller(snapshot.controller);
    control::Actions actions = controller.restart(hosts, limits, find_bundles(saved));
    actions.insert(actions.end(), snapshot.alarms.begin(), snapshot.alarms.end());
    const auto obstacle = error_of([&] {
      cause ? job_.input.check_rewind(saved.manifest.input) : void();
      files_.check_return(&saved, placement_of(controller),
                          job_.output.plan_file_sizes(output_sizes_of(saved.manifest, launch_)));
    });
    if (!obstacle) {
      if (cause) {
        report(fmt::format("{}; returning to checkpoint {}", *cause, saved.folder.number));
      }
      job_.controller = std::move(controller);
      return restore(saved, std::move(actions), !cause);
    }
    if (older.empty() || job_.hurried_status()) {
      fail(ErrorClass::other, "{} '{}': {}", cause ? "it cannot return to" : "cannot restart from",
           saved.folder.path, obstacle->what());
    }
    warn(fmt::format("warning: skipping checkpoint {}: {}", saved.folder.number, obstacle->what()));
    saved = take_whole_checkpoint(older, warn);
  }
}

void Checkpointer::take_input_over(const SavedJob& saved) {
  // Ranks of link version 2 were saved with no word of their input, and read on from the new launcher's.
  if (!saved.manifest.input && !saved.manifest.has_undo_log()) {
    return;
  }
  const Bytes taken = undo::examine(job_folder().input_journal()).value_or(undo::FileStatus()).stamp.size;
  if (const auto error = error_of([&] {
        job_.input.take_over({saved.manifest.input, saved.read_unread_input(), taken, settings_.resumes},
                             [this] { return job_.hurried_status().has_value(); });
      })) {
    fail(ErrorClass::other, "cannot restart from '{}': {}", saved.folder.path, error->what());
  }
}

void Checkpointer::restore(const SavedJob& saved, control::Actions actions, bool is_new_launcher) {
  const std::uint32_t number = saved.folder.number;
  is_new_launcher ? take_input_over(saved) : job_.input.rewind(saved.manifest.input);
  if (is_new_launcher && settings_.resumes) {
    report(fmt::format("resuming from checkpoint {} of {} in '{}'", number, as_date(saved.manifest.date),
                       launch_.directory));
  }
  files_.take_back();
  for (const std::string& path :
       is_new_launcher&& settings_.resumes ? list_changed_files(launch_) : Words()) {
    if (!files_.is_written_by_job(path)) {
      report(fmt::format("warning: '{}' has changed since the job started, and the job has what it read then",
                         path));
    }
  }
  bool continues_output = is_new_launcher && job_folder().has_ended(JobFolder::Ending::stopped);
  job_folder().forget_endings();
  for (const CheckpointFolder& folder :
       DirectoryListing::of(launch_.directory).candidates_for(launch_.lineage)) {
    if (folder.number > number) {
      abandoned_.insert(folder.number);
      continues_output = false;
    }
  }
  manifest_ = saved.manifest;
  for (UnfinishedLine& line : manifest_.lines) {
    line.is_shown = line.is_shown && (continues_output || job_.output.goes_to_file(line.stream));
  }
  job_.output.continue_files(output_sizes_of(manifest_, launch_));
  link_version_ = manifest_.link_version;
  running_since_ = present_date();
  unwritten_before_.emplace();
  for (const std::string& path : manifest_.unwritten_files) {
    unwritten_before_->insert(launch_.relocation.apply(path));
  }
  note_latest(saved.folder);
  record_from(number);
  bind_ranks();
  actions.emplace_back(control::Record{"restart",
                                       {{"number", std::int64_t{number}},
                                        {"ranks", control::as_ordinals(job_.controller.job_processes())},
                                        {"failed", failed_ranks_}}});
  job_.perform(actions);
}

void Checkpointer::carry_out(const control::ReturnToCheckpoint& order) {
  release();
  job_.output.end_begun_lines();
  if (const auto error = error_of([&] { go_back(order); })) {
    return give_up(fmt::format("{}; giving up, because {}", order.cause, error->what()), order.status);
  }
  job_.commands.repeat_requests(order.cause);
  if (is_signalled_) {
    next_try_.start(0);
  }
}

void Checkpointer::count_failure(const control::ReturnToCheckpoint& order) {
  const std::uint32_t most_returns = job_.plan.job.limits.max_recoveries;
  if (++returns_ > most_returns) {
    fail(ErrorClass::other, "the job has used its {} restarts (--max-recoveries)", most_returns);
  }
  if (const int signal = order.status - control::exit_status::signal_base;
      os::is_crash(signal) && ++crashes_[signal] == most_crashes) {
    fail(ErrorClass::other, "the job has crashed so {} times with no new checkpoint in between",
         most_crashes);
  }
}

void Checkpointer::go_back(const control::ReturnToCheckpoint& order) {
  count_failure(order);
  failed_ranks_ = control::as_ordinals(order.failed);
  control::JobPlan plan = job_.plan.job;
  plan.hosts = job_.controller.plan().hosts;
  for (control::Host& host : plan.hosts) {
    host.state = host.state == control::Host::State::gone ? host.state : control::Host::State::spare;
  }
  if (std::ranges::none_of(plan.hosts, &control::Host::is_usable)) {
    fail(ErrorClass::other, "no host is left");
  }
  // The alarm for it is still set.
  plan.limits.time.reset();
  if (!latest_) {
    job_.controller = control::Controller(control::reseat(std::move(plan)));
    report(order.cause + "; starting the job again, since it has no checkpoint");
    return_to_start();
    start_afresh();
    return job_.perform({control::Record{"restart", {{"failed", failed_ranks_}}}});
  }
  std::vector<CheckpointFolder> folders =
      DirectoryListing::of(launch_.directory).candidates_for(launch_.lineage);
  std::erase_if(folders,
                [this](const CheckpointFolder& folder) { return abandoned_.contains(folder.number); });
  if (folders.empty()) {
    fail(ErrorClass::other, "its checkpoints are no longer in '{}'", launch_.directory);
  }
  SavedJob saved = take_whole_checkpoint(folders, [this](const std::string& text) { report(text); });
  return_to(std::move(saved), std::move(folders), plan.hosts, plan.limits, order.cause);
}

}  // namespace ductile::launcher
