#include "launcher/checkpoint/kept_library.hpp"

#include <filesystem>
#include <map>

#include "base/abi_names.hpp"
#include "base/launch_names.hpp"
#include "image/restore/objects.hpp"
#include "launcher/audit/module_name.hpp"
#include "launcher/process/foreign_mpi.hpp"

namespace ductile::launcher {

std::string keep_saved_library(const SavedJob& saved, const JobFolder& job_folder) {
  namespace fs = std::filesystem;
  const fs::path installed = fs::path(audit_module_path()).parent_path();
  std::vector<std::string_view> names{audit_module.substr(1), companion_library};
  for (const AbiNames& abi : abi_names) {
    std::ranges::copy_if(abi.libraries, std::back_inserter(names),
                         [](std::string_view name) { return !name.empty(); });
  }
  std::map<fs::path, std::pair<const image::ImageFile*, image::StoredFile>> stored;
  for (const image::ImageFile& image : saved.images) {
    for (const image::StoredFile& file : image.stored_files()) {
      stored.try_emplace(fs::path(image.text(image.objects()[file.object].name)).filename(), &image, file);
    }
  }
  const auto find_stored = [&](std::string_view name) {
    return stored.find(fs::weakly_canonical(installed / name).filename());
  };
  const auto has_changed = [&](std::string_view name) {
    const auto found = find_stored(name);
    return found != stored.end() &&
           !image::is_same_as(*found->second.first, found->second.second, installed / name);
  };
  const fs::path folder = job_folder.path() + "/library";
  if (std::ranges::none_of(names, has_changed) || folder.native().find(':') != std::string::npos ||
      !image::allows_code(saved.folder.path)) {
    return {};
  }
  fs::remove_all(folder);
  image::create_private_directories(folder);
  for (const std::string_view name : names) {
    // A library that no rank has loaded is not in the checkpoint.
    const auto found = find_stored(name);
    fs::create_symlink(found != stored.end()
                           ? fs::path(image::keep_stored_file(*found->second.first, found->second.second,
                                                              job_folder.kept_files()))
                           : installed / name,
                       folder / name);
  }
  return folder;
}

}  // namespace ductile::launcher
