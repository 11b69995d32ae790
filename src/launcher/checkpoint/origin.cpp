#include "launcher/checkpoint/origin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error_of.hpp"
#include "launcher/checkpoint/bundles.hpp"
#include "launcher/checkpoint/job_folder.hpp"
#include "launcher/checkpoint/kept_library.hpp"
#include "launcher/checkpoint/moves.hpp"
#include "launcher/checkpoint/same_case.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/options/job_name.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/slurm/own_step.hpp"
#include "undo/log/log_file.hpp"

namespace ductile::launcher {
namespace {

void open_directory(const std::string& path, Origin& origin) {
  origin.directory = std::make_unique<CheckpointDirectory>(path);
}

/// The recorders of a launcher that has just been killed may still be sealing their logs.
void wait_for_recorders(const JobFolder& folder) {
  const os::Nanoseconds deadline = os::now() + 12 * os::second;
  const undo::LogSegments segments = folder.segments();
  for (const std::uint32_t segment : segments.list()) {
    for (const std::string& log : segments.list_logs(segment)) {
      undo::wait_for_writer(log, deadline);
    }
  }
}

/// Continues `run` in the origin's directory. Fails if the run has checkpoints and none is whole.
void continue_run(const DirectoryListing& listing, std::optional<SavedRun> run, Origin& origin) {
  const std::string& directory = origin.directory->path();
  std::vector<CheckpointFolder> candidates = listing.candidates_for(run ? run->launch.lineage : 0);
  if (const std::optional<std::uint32_t> chosen = origin.options.checkpoints.chosen) {
    std::erase_if(candidates, [&](const CheckpointFolder& folder) { return folder.number != chosen; });
    if (candidates.empty()) {
      fail(ErrorClass::other, "the job has no checkpoint {} in '{}'; `ductile inspect` lists them", *chosen,
           directory);
    }
  }
  if (!candidates.empty()) {
    origin.saved = take_whole_checkpoint(candidates, tell_user);
    origin.older = std::move(candidates);
  }
  // The newest launch knows of all the places where the job has been.
  origin.launch = run ? run->launch : origin.saved->manifest.launch;
  const std::string old_root = origin.launch->relocation.root;
  if (follow_move(*origin.launch, directory, !run || run->has_undo_log)) {
    require_true_copy(*origin.launch,
                      origin.saved ? origin.saved->folder.path + "/manifest" : directory + "/lock");
    tell_user(fmt::format("the run directory was '{}', and the job goes on in '{}'", old_root,
                          origin.launch->relocation.root));
  }
  wait_for_recorders({directory, origin.launch->lineage});
}

SavedLaunch describe_command(const Options& options) {
  std::vector<std::uint32_t> ranks;
  ranks.reserve(options.programs.size());
  for (const Program& program : options.programs) {
    ranks.push_back(program.ranks.value_or(0));
  }
  return describe_launch(make_portable(options), std::move(ranks), options.input_rank.has_value());
}

std::optional<std::string> compare_with(const SavedRun& run, const std::string& directory,
                                        const SavedLaunch& command) {
  SavedLaunch launch = run.launch;
  std::error_code absent;
  follow_move(launch, std::filesystem::canonical(directory, absent), true);
  return find_difference(launch, command);
}

/// The command's newest job in the directory.
std::optional<SavedRun> find_own_run(const DirectoryListing& listing, const std::string& directory,
                                     const SavedLaunch& command) {
  const auto own = std::ranges::find_if(
      listing.runs, [&](const SavedRun& run) { return !compare_with(run, directory, command); });
  return own != listing.runs.end() ? std::optional(*own) : std::nullopt;
}

/// A job that ran beside another of its program had a number in its name, and so in that of its directory.
std::string find_default_directory(const Options& options, const SavedLaunch& command) {
  const std::string name = options.job_name.empty()
                               ? default_job_name(options.programs.front().command.front())
                               : options.job_name;
  std::pair<std::int64_t, std::string> newest{0, default_checkpoint_directory(name)};
  const auto consider = [&](const std::string& directory) {
    if (const auto run = find_own_run(DirectoryListing::of(directory), directory, command)) {
      newest = std::max(newest, std::pair(run->date, directory));
    }
  };
  consider(newest.second);
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(options.job_name.empty() ? "." : "", unreadable)) {
    const std::string stem = entry.path().stem();
    if (stem.starts_with(name + '-') && to_number(stem.substr(name.size() + 1)) &&
        entry.path().filename() == default_checkpoint_directory(stem)) {
      error_of([&] { consider(entry.path().filename()); });
    }
  }
  return newest.second;
}

void resume(Origin& origin) {
  const SavedLaunch command = describe_command(origin.options);
  const std::string& given = origin.options.checkpoints.directory;
  open_directory(given.empty() ? find_default_directory(origin.options, command) : given, origin);
  const std::string& directory = origin.directory->path();
  const DirectoryListing listing = DirectoryListing::of(directory);
  const std::optional<SavedRun> own = find_own_run(listing, directory, command);
  const auto other = std::ranges::find_if(
      listing.runs, [](const SavedRun& run) { return !run.is_finished && !run.checkpoints.empty(); });
  if (!own && other != listing.runs.end()) {
    fail(ErrorClass::other,
         "'{}' is of another job, {}; continue that with `ductile restart`, or give this one another "
         "--checkpoint-dir or DUCTILE_CHECKPOINT_DIR",
         other->checkpoints.front().path, *compare_with(*other, directory, command));
  }
  if (origin.options.checkpoints.chosen || (own ? !own->is_finished : !listing.unreadable.empty())) {
    continue_run(listing, own, origin);
    if (const Words names = origin.saved ? list_changed_variables(*origin.launch, command) : Words();
        !names.empty()) {
      tell_user(
          fmt::format("warning: the job goes on with the values that it started with for {}; if one of them "
                      "chooses the case, "
                      "give each case its own --checkpoint-dir or DUCTILE_CHECKPOINT_DIR",
                      fmt::join(names, ", ")));
    }
    origin.options.output.appends = origin.saved && !origin.saved->manifest.has_undo_log();
  } else {
    tell_user(own ? fmt::format("starting afresh, since the job in '{}' has finished", directory)
                  : fmt::format("starting afresh, since '{}' has no checkpoint of this job", directory));
  }
}

/// The parser demands a program, so it gets a stand-in. The real programs are in the checkpoint.
Options parse_restart_flags(Words flags) {
  const Words stand_in{"-"};
  flags.insert(flags.end(), {"--", stand_in.front()});
  Options options = parse_restart_line(flags);
  if (options.request != Options::Request::run || options.programs.size() != 1 ||
      options.programs.front() != Program{.ranks = options.programs.front().ranks, .command = stand_in} ||
      !options.environment.empty() || options.inherited || !options.checkpoints.directory.empty() ||
      options.adoption) {
    fail_usage(
        "a restart takes its programs, their variables and its directory from the checkpoint; see ductile "
        "--help");
  }
  return options;
}

void require_room_for_bundles(const PlacementOptions& placement, const SavedJob& saved) {
  if (!placement.ranks_per_part || placement.counted_by != Level::host) {
    return;
  }
  for (const ProcessSet& bundle : find_bundles(saved)) {
    if (bundle.size() > *placement.ranks_per_part) {
      std::string ranks;
      for (const ProcessId process : bundle) {
        ranks += fmt::format("{}{}", ranks.empty() ? "" : ", ", ordinal_of(process));
      }
      fail(ErrorClass::other,
           "cannot restart from '{}': the ranks {} share a window or other memory and must stay on one host, "
           "but -ppn is {}",
           saved.folder.path, ranks, *placement.ranks_per_part);
    }
  }
}

}  // namespace

LaunchPlan Origin::plan() const {
  if (!saved) {
    return plan_launch(options);
  }
  LaunchPlan plan = plan_relaunch(options, saved->manifest.snapshot().controller.plan, launch->programs);
  plan.resolver.use_libraries_in(keep_saved_library(*saved, {launch->directory, launch->lineage}));
  if (plan.hosts.size() > 1) {
    require_room_for_bundles(options.placement, *saved);
  }
  return plan;
}

Origin find_origin(Options options) {
  Origin origin{std::move(options)};
  settle_into_own_step(origin.options);
  const CheckpointSettings& settings = origin.options.checkpoints;
  fill_standard_streams();
  if (settings.resumes) {
    resume(origin);
  } else if (settings.chosen) {
    fail_usage("--from needs --resume, or `ductile restart`");
  } else if (!settings.directory.empty()) {
    open_directory(settings.directory, origin);
  }
  return origin;
}

Origin find_origin(const std::string& directory, const Words& flags) {
  Origin origin{parse_restart_flags(flags)};
  settle_into_own_step(origin.options);
  const std::optional<std::uint32_t> ranks = origin.options.programs.front().ranks;
  if (list_checkpoints(directory).empty()) {
    fail(ErrorClass::other, "there is no checkpoint in '{}'", directory);
  }
  fill_standard_streams();
  open_directory(directory, origin);
  const DirectoryListing listing = DirectoryListing::of(origin.directory->path());
  const auto run =
      std::ranges::find_if(listing.runs, [chosen = origin.options.checkpoints.chosen](const SavedRun& one) {
        return chosen ? std::ranges::count(one.checkpoints, chosen, &CheckpointFolder::number) > 0
                      : !one.checkpoints.empty();
      });
  continue_run(listing, run != listing.runs.end() ? std::optional(*run) : std::nullopt, origin);
  const Manifest& manifest = origin.saved->manifest;
  if (ranks.value_or(manifest.count_ranks()) != manifest.count_ranks()) {
    fail_usage("-n is {}, but the checkpoint has {} ranks, and a restart cannot change that", *ranks,
               manifest.count_ranks());
  }
  Words all{"--job", origin.launch->job_name};
  all.insert(all.end(), origin.launch->flags.begin(), origin.launch->flags.end());
  all.insert(all.end(), flags.begin(), flags.end());
  origin.options = parse_restart_flags(all);
  origin.options.output.appends = !manifest.has_undo_log();
  origin.options.checkpoints.resumes = false;
  return origin;
}

}  // namespace ductile::launcher
