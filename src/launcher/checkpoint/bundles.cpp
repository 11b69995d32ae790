#include "launcher/checkpoint/bundles.hpp"

#include <sys/mman.h>

#include <map>
#include <set>

#include "image/restore/descriptions.hpp"

namespace ductile::launcher {
namespace {

struct Sharing {
  std::set<ProcessId> processes;
  bool is_written = false;
};

std::string key_of_object(const image::MemoryObject& object) {
  return fmt::format("{}:{}", object.device, object.inode);
}

/// A key that is the same for all processes that map one thing on a host. It is empty for a private region,
/// and for what a restart replaces or moves by itself.
std::string key_of_shared(const image::ImageFile& image, const image::MemoryRegion& region) {
  if ((region.traits & image::MemoryRegion::shared) == 0 ||
      region.backing == image::MemoryRegion::Backing::none) {
    return {};
  }
  if (region.backing == image::MemoryRegion::Backing::file) {
    return image.text(image.files().at(region.source).path);
  }
  const image::MemoryObject& object = image.objects().at(region.source);
  const std::string_view name = image.text(object.name);
  const bool is_own = name.ends_with("ductile-store") || name.ends_with("ductile-arena");
  return is_own ? "" : key_of_object(object);
}

/// Calls back with the key of each thing that the process may share with others of its host, and with whether
/// it changes that.
void for_each_shared(const image::ImageFile& image, FunctionRef<void(const std::string&, bool)> take) {
  for (const image::MemoryRegion& region : image.regions()) {
    if (const std::string key = key_of_shared(image, region); !key.empty()) {
      take(key, (region.protection & PROT_WRITE) != 0);
    }
  }
  for (const image::MemoryObject& object : image.objects()) {
    if (object.has(image::MemoryObject::is_named)) {
      take(key_of_object(object), object.has(image::MemoryObject::is_written));
    }
  }
  // Reading moves a shared offset just as writing does.
  for (const image::FileDescription& description : image.descriptions()) {
    if (description.kind != image::FileDescription::Kind::inherited) {
      continue;
    }
    const auto [device, inode, number, flags] = image::key_of(description);
    take(fmt::format("{}:{}:{}:{}", device, inode, number, flags), description.is_used != 0);
  }
}

/// Who shares each thing, by its host and its key.
std::map<std::pair<HostId, std::string>, Sharing> find_sharings(const SavedJob& job) {
  std::map<std::pair<HostId, std::string>, Sharing> sharings;
  for (std::size_t index = 0; index < job.images.size(); ++index) {
    const SavedImage& saved = job.manifest.images[index];
    if (saved.process) {
      for_each_shared(job.images[index], [&](const std::string& key, bool is_written) {
        Sharing& sharing = sharings[{saved.host, key}];
        sharing.processes.insert(*saved.process);
        sharing.is_written = sharing.is_written || is_written;
      });
    }
  }
  return sharings;
}

}  // namespace

std::vector<ProcessSet> find_bundles(const SavedJob& job) {
  std::map<ProcessId, ProcessId> leaders;
  const auto leader_of = [&](ProcessId process) {
    while (leaders.try_emplace(process, process).first->second != process) {
      process = leaders[process];
    }
    return process;
  };
  for (const auto& [key, sharing] : find_sharings(job)) {
    if (sharing.is_written && sharing.processes.size() > 1) {
      const ProcessId leader = leader_of(*sharing.processes.begin());
      for (const ProcessId process : sharing.processes) {
        leaders[leader_of(process)] = leader;
      }
    }
  }
  std::map<ProcessId, ProcessSet> by_leader;
  for (const auto& [process, ignored] : leaders) {
    by_leader[leader_of(process)].append(process);
  }
  std::vector<ProcessSet> bundles;
  bundles.reserve(by_leader.size());
  for (auto& [leader, bundle] : by_leader) {
    bundles.push_back(std::move(bundle));
  }
  return bundles;
}

}  // namespace ductile::launcher
