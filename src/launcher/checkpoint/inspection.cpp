#include "launcher/checkpoint/inspection.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error_of.hpp"
#include "image/restore/compatibility.hpp"
#include "launcher/checkpoint/moves.hpp"
#include "launcher/checkpoint/playback_orders.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/json.hpp"

namespace ductile::launcher {
namespace {

struct Finding {
  CheckpointFolder folder;
  std::optional<Manifest> manifest;
  /// Why the checkpoint is not whole, and else why it cannot be restarted here and now.
  std::optional<std::string> damage;
  std::optional<std::string> obstacle;
};

/// A restart leaves each host's local files to that host. This check looks for all files on this host.
void check_restart_here(const SavedJob& job) {
  job.check_release();
  std::ranges::for_each(job.images, image::check_compatibility);
  SavedLaunch launch = job.manifest.launch;
  follow_move(launch, std::filesystem::canonical(job.folder.path + "/.."), job.manifest.has_undo_log());
  undo::PlaybackOrder order = order_playback(launch, &job);
  order.needed = list_needed_files(job, launch, [](ProcessId, const std::string&) { return true; });
  const undo::Playback check(std::move(order));
}

Finding inspect_one(const CheckpointFolder& folder) {
  Finding finding{folder};
  std::optional<SavedJob> job;
  const auto error = error_of([&] {
    finding.manifest = folder.read_manifest();
    job = SavedJob::verify(folder);
    check_restart_here(*job);
  });
  if (error) {
    (job ? finding.obstacle : finding.damage) = error->what();
  }
  return finding;
}

std::vector<Finding> inspect_all(const std::string& directory) {
  std::vector<Finding> findings;
  for (bool has_moved_on = true; has_moved_on;) {
    has_moved_on = false;
    findings.clear();
    for (const CheckpointFolder& folder : list_checkpoints(directory)) {
      Finding finding = inspect_one(folder);
      // A running job may have replaced the checkpoint.
      if (finding.damage && !std::filesystem::exists(std::filesystem::symlink_status(folder.path))) {
        has_moved_on = findings.empty();
      } else {
        findings.push_back(std::move(finding));
      }
    }
  }
  std::ranges::reverse(findings);
  return findings;
}

std::string findings_as_table(const std::vector<Finding>& findings) {
  const auto row = [](const auto&... cells) {
    return fmt::format(fmt::runtime("{:<10}  {:<20}  {:<5}  {:<10}  {}\n"), cells...);
  };
  std::string text = row("CHECKPOINT", "DATE", "RANKS", "SIZE", "STATE");
  for (const auto& [folder, manifest, damage, obstacle] : findings) {
    const std::string state = damage     ? *damage
                              : obstacle ? "whole, but cannot restart here: " + *obstacle
                                         : "whole";
    text += manifest ? row(folder.number, as_date(manifest->date), manifest->count_ranks(),
                           as_size(manifest->bytes), state)
                     : row(folder.number, "-", "-", "-", state);
  }
  return text;
}

std::string findings_as_json(const std::string& directory, const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const auto& [folder, manifest, damage, obstacle] : findings) {
    list.push_back({{"number", folder.number},
                    {"path", folder.path},
                    {"whole", !damage},
                    {"damage", damage ? Json(*damage) : Json()},
                    {"obstacle", obstacle ? Json(*obstacle) : Json()},
                    {"job", manifest ? Json(manifest->launch.job_name) : Json()},
                    {"date", manifest ? Json(as_date(manifest->date)) : Json()},
                    {"size", manifest ? Json(manifest->count_ranks()) : Json()},
                    {"bytes", manifest ? Json(manifest->bytes) : Json()},
                    {"release", manifest ? Json(manifest->release) : Json()}});
  }
  return as_line({{"directory", directory}, {"checkpoints", std::move(list)}});
}

}  // namespace

void inspect_checkpoints(const std::string& directory, bool as_json) {
  const std::vector<Finding> findings = inspect_all(directory);
  print(as_json ? findings_as_json(directory, findings) : findings_as_table(findings));
  if (std::ranges::all_of(findings, [](const Finding& finding) { return finding.damage.has_value(); })) {
    fail(ErrorClass::other, "there is no checkpoint{} in '{}'", findings.empty() ? "" : " that is whole",
         directory);
  }
}

}  // namespace ductile::launcher
