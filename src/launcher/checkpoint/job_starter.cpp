#include "launcher/checkpoint/job_starter.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/checkpoint/bundles.hpp"
#include "launcher/checkpoint/same_case.hpp"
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

control::Actions give_up(const std::string& reason, int status) {
  return {control::Report{reason}, control::Record{"end", {{"status", status}}}, control::Finish{status}};
}

}  // namespace

control::Actions JobStarter::start(Origin& origin) {
  control::Actions actions;
  std::string advice;
  const auto error = error_of([&] {
    if (origin.saved) {
      job_.log.show_progress(fmt::format("restoring {} ranks", origin.saved->manifest.count_ranks()));
      actions = return_to(*std::exchange(origin.saved, std::nullopt), std::move(origin.older), job_.plan.job,
                          nullptr);
    } else if (origin.launch) {
      job_.log.tell_user("starting again, since the job was cut short before its first checkpoint");
      advice = fmt::format("; remove '{}' to start on the files as they are", storage_.job_folder().path());
      return_to_start();
    }
  });
  if (error) {
    return give_up(error->what() + advice,
                   job_.events.interrupt_status().value_or(control::exit_status::error));
  }
  return storage_.latest() ? actions : start_afresh();
}

control::Actions JobStarter::start_afresh() {
  storage_.note_fresh_start();
  bind_ranks();
  return job_.controller.start();
}

void JobStarter::bind_ranks() {
  for (const auto& [host, processes] : placement_of(job_.controller)) {
    job_.agents.order(host, BindRanks{processes});
  }
}

control::Actions JobStarter::start_again(const control::ReturnToCheckpoint& order) {
  job_.output.end_begun_lines();
  control::Actions actions;
  const auto error = error_of([&] { actions = go_back(order); });
  return error ? give_up(fmt::format("{}; giving up, because {}", order.cause, error->what()), order.status)
               : actions;
}

void JobStarter::count_failure(const control::ReturnToCheckpoint& order) {
  const std::uint32_t most_returns = job_.plan.job.limits.max_recoveries;
  if (++returns_ > most_returns) {
    fail(ErrorClass::other, "the job has used its {} restarts (--max-recoveries)", most_returns);
  }
  if (const int signal = order.status - control::exit_status::signal_base;
      os::is_crash(signal) &&
      ++crashes_[{storage_.latest() ? storage_.latest()->number : 0, signal}] == most_crashes) {
    fail(ErrorClass::other, "the job has crashed so {} times with no new checkpoint in between",
         most_crashes);
  }
}

control::Actions JobStarter::go_back(const control::ReturnToCheckpoint& order) {
  count_failure(order);
  control::JobPlan plan = job_.plan.job;
  plan.hosts = job_.controller.plan().hosts;
  for (control::Host& host : plan.hosts) {
    host.state = host.state == control::Host::State::gone ? host.state : control::Host::State::spare;
  }
  if (std::ranges::none_of(plan.hosts, &control::Host::is_usable)) {
    fail(ErrorClass::other, "no host is left");
  }
  // The alarm for the time limit is still set.
  plan.limits.time.reset();
  if (!storage_.latest()) {
    job_.controller = control::Controller(control::reseat(std::move(plan)));
    job_.log.tell_user(order.cause + "; starting the job again, since it has no checkpoint");
    return_to_start();
    control::Actions actions = start_afresh();
    actions.emplace_back(control::Record{"restart", {{"failed", control::as_ordinals(order.failed)}}});
    return actions;
  }
  std::vector<CheckpointFolder> folders = storage_.list_usable();
  if (folders.empty()) {
    fail(ErrorClass::other, "its checkpoints are no longer in '{}'", storage_.launch().directory);
  }
  SavedJob saved =
      take_whole_checkpoint(folders, [this](const std::string& text) { job_.log.tell_user(text); });
  return return_to(std::move(saved), std::move(folders), plan, &order);
}

void JobStarter::return_to_start() {
  if (const auto error = error_of([this] {
        job_.input.check_rewind(std::nullopt);
        storage_.files().check_return(nullptr, placement_of(job_.controller),
                                      job_.output.plan_file_sizes({}));
        storage_.files().take_back();
      })) {
    fail(ErrorClass::other, "it cannot return to its start: {}", error->what());
  }
  job_.input.rewind(std::nullopt);
  job_.output.continue_files({});
}

control::Actions JobStarter::return_to(SavedJob saved, std::vector<CheckpointFolder> older,
                                       const control::JobPlan& plan,
                                       const control::ReturnToCheckpoint* failure) {
  const auto warn = [this](const std::string& text) { job_.log.tell_user(text); };
  while (true) {
    const Snapshot snapshot = saved.manifest.snapshot();
    control::Controller controller(snapshot.controller);
    control::Actions actions = controller.restart(plan.hosts, plan.limits, find_bundles(saved));
    const auto obstacle = error_of([&] {
      if (failure != nullptr) {
        job_.input.check_rewind(saved.manifest.input);
      }
      storage_.files().check_return(
          &saved, placement_of(controller),
          job_.output.plan_file_sizes(output_sizes_of(saved.manifest, storage_.launch())));
    });
    if (!obstacle) {
      if (failure != nullptr) {
        warn(fmt::format("{}; returning to checkpoint {}", failure->cause, saved.folder.number));
      }
      job_.controller = std::move(controller);
      restore_files_and_streams(saved, failure == nullptr);
      bind_ranks();
      actions.insert(actions.end(), snapshot.alarms.begin(), snapshot.alarms.end());
      actions.emplace_back(
          control::Record{"restart",
                          {{"number", std::int64_t{saved.folder.number}},
                           {"ranks", control::as_ordinals(job_.controller.job_processes())},
                           {"failed", failure != nullptr ? control::as_ordinals(failure->failed) : ""}}});
      return actions;
    }
    if (job_.events.interrupt_status()) {
      fail(ErrorClass::other, "the job was told to end while it was returning to checkpoint {}",
           saved.folder.number);
    }
    if (older.empty()) {
      fail(ErrorClass::other, "{} '{}': {}",
           failure != nullptr ? "it cannot return to" : "cannot restart from", saved.folder.path,
           obstacle->what());
    }
    warn(fmt::format("warning: skipping checkpoint {}: {}", saved.folder.number, obstacle->what()));
    saved = take_whole_checkpoint(older, warn);
  }
}

void JobStarter::restore_files_and_streams(const SavedJob& saved, bool is_new_launcher) {
  const SavedLaunch& launch = storage_.launch();
  const bool resumes = is_new_launcher && storage_.settings().resumes;
  is_new_launcher ? take_input_over(saved) : job_.input.rewind(saved.manifest.input);
  if (resumes) {
    job_.log.tell_user(fmt::format("resuming from checkpoint {} of {} in '{}'", saved.folder.number,
                                   as_date(saved.manifest.date), launch.directory));
  }
  storage_.files().take_back();
  for (const std::string& path : resumes ? list_changed_files(launch) : Words()) {
    if (!storage_.files().is_written_by_job(path)) {
      job_.log.tell_user(fmt::format(
          "warning: '{}' has changed since the job started, and the job has what it read then", path));
    }
  }
  // A stream ends in the checkpoint's unfinished line only if the job was stopped right there.
  const auto is_later = [&](const CheckpointFolder& folder) { return folder.number > saved.folder.number; };
  const bool continues_streams = is_new_launcher &&
                                 storage_.job_folder().has_ended(JobFolder::Ending::stopped) &&
                                 std::ranges::none_of(storage_.list_usable(), is_later);
  Manifest manifest = saved.manifest;
  for (UnfinishedLine& line : manifest.lines) {
    line.is_shown = line.is_shown && (continues_streams || job_.output.goes_to_file(line.stream));
  }
  job_.output.continue_files(output_sizes_of(manifest, launch));
  storage_.note_return(saved.folder, std::move(manifest));
}

void JobStarter::take_input_over(const SavedJob& saved) {
  // Ranks of link version 2 were saved with no word of their input, and read on from the new launcher's.
  if (!saved.manifest.input && !saved.manifest.has_undo_log()) {
    return;
  }
  const Bytes taken =
      undo::examine(storage_.job_folder().input_journal()).value_or(undo::FileStatus()).stamp.size;
  if (const auto error = error_of([&] {
        job_.input.take_over(
            {saved.manifest.input, saved.read_unread_input(), taken, storage_.settings().resumes},
            [this] { return job_.events.interrupt_status().has_value(); });
      })) {
    fail(ErrorClass::other, "cannot restart from '{}': {}", saved.folder.path, error->what());
  }
}

void JobStarter::carry_out(const control::RestoreProcesses& order) {
  const Manifest& manifest = storage_.latest_manifest();
  const std::set<control::SegmentId> segments(order.segments.begin(), order.segments.end());
  std::set<HostId> origins;
  for (const SavedImage& image : manifest.images) {
    if (image.process ? order.processes.contains(*image.process)
                      : std::ranges::any_of(image.segments,
                                            [&](control::SegmentId id) { return segments.contains(id); })) {
      origins.insert(image.host);
    }
  }
  for (const ProcessId process : order.processes) {
    job_.output.drop_unfinished_lines(process);
  }
  for (const UnfinishedLine& line : manifest.lines) {
    if (order.processes.contains(line.process)) {
      job_.output.begin_line(line, job_.controller.plan().hosts.at(number(order.host)).name);
    }
  }
  BeginRestore restore{order, storage_.latest()->path, {}, storage_.launch().relocation};
  restore.kept_files = storage_.job_folder().kept_files();
  std::ranges::copy_if(manifest.images, std::back_inserter(restore.images),
                       [&](const SavedImage& image) { return origins.contains(image.host); });
  for (const ProcessId process : order.processes) {
    if (const auto position = manifest.input_positions.find(process);
        position != manifest.input_positions.end()) {
      restore.input_positions.insert(*position);
    }
  }
  job_.agents.route(order, restore);
}

}  // namespace ductile::launcher
