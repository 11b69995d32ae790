#include "image/restore/objects.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error_of.hpp"
#include "image/restore/file_access.hpp"
#include "image/restore/page_reader.hpp"
#include "os/random.hpp"
#include "os/shared_memory.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

os::Descriptor create_nameless_file(const MemoryObject& object, const std::string& name) {
  const std::string directory = name.substr(0, name.rfind('/'));
  if ((object.traits & MemoryObject::is_on_disk) != 0 && directory.starts_with('/')) {
    // A file that has a name for a moment would stay behind if the restart were killed. NFS has no other.
    os::Descriptor file(::open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    if (std::string path = directory + "/ductile-XXXXXX"; !file && errno == EOPNOTSUPP) {
      file = os::Descriptor(::mkostemp(path.data(), O_CLOEXEC));
      file ? ::unlink(path.c_str()) : 0;
    }
    // Another host may lack the scratch directory, and memory serves as well.
    if (file) {
      return file;
    }
  }
  constexpr std::size_t longest_label = 200;
  return os::create_memory_file(name.c_str() + name.size() - std::min(name.size(), longest_label));
}

// A file in /dev/shm is filled before it gets its name, so a restart that is killed leaves no partial file.

bool have_same_contents(const os::Descriptor& first, const os::Descriptor& second) {
  using Reader = std::istreambuf_iterator<char>;
  std::ifstream one(path_for_others(first), std::ios::binary);
  std::ifstream other(path_for_others(second), std::ios::binary);
  return one && other && std::equal(Reader(one), Reader(), Reader(other), Reader());
}

/// An O_PATH descriptor of the file, or an empty descriptor if no file has that name.
os::Descriptor find_shared_memory(const std::string& name) {
  os::Descriptor file(::open(name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file && errno == ENOENT) {
    return file;
  }
  struct stat status {};
  os::check(file ? ::fstat(file.get(), &status) : -1, fmt::format("open '{}'", name));
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorClass::other, "'{}', which was the program's shared memory, is no regular file now", name);
  }
  return file;
}

/// An empty file that `name_shared_memory` can give that name. It makes the directories that are missing.
os::Descriptor create_shared_memory_for(const std::string& name) {
  const std::filesystem::path directory = std::filesystem::path(name).parent_path();
  create_private_directories(directory);
  return os::Descriptor(os::check(::open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
                                  fmt::format("create '{}'", name)));
}

/// Gives the file its mode and name, and returns a descriptor of the named file. If a file with the same
/// contents has the name already, that one is used. If a different file has it, this fails.
os::Descriptor name_shared_memory(const os::Descriptor& file, const MemoryObject& object,
                                  const std::string& name) {
  // Add S_IRUSR: the saved file may have belonged to another user, and been readable only through its group.
  os::check(::fchmod(file.get(), (object.mode & ACCESSPERMS) | S_IRUSR), fmt::format("create '{}'", name));
  const bool is_named =
      ::linkat(AT_FDCWD, path_for_others(file).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!is_named && errno != EEXIST) {
    os::fail_with_errno(fmt::format("create '{}'", name));
  }
  // Open the file again by its name. /proc shows the name by which a file was opened, and the next checkpoint
  // relies on that.
  os::Descriptor named = find_shared_memory(name);
  if (!named || (!is_named && !have_same_contents(file, named))) {
    fail(ErrorClass::other, "the ranks bring the shared memory '{}', and this host has another of that name",
         name);
  }
  return named;
}

}  // namespace

void create_private_directories(const std::filesystem::path& directory) {
  if (!std::filesystem::exists(directory)) {
    create_private_directories(directory.parent_path());
    if (::mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) {
      os::fail_with_errno(fmt::format("create '{}'", directory.string()));
    }
  }
}

bool allows_code(const std::string& path) {
  struct statvfs system {};
  return ::statvfs(path.c_str(), &system) == 0 && (system.f_flag & ST_NOEXEC) == 0;
}

bool is_same_as(const ImageFile& image, const StoredFile& file, const std::string& path) {
  std::error_code absent;
  bool is_same = false;
  error_of([&] {
    is_same = std::filesystem::file_size(path, absent) == image.objects()[file.object].size &&
              read_for_digest(open_to_read(path), path) == file.digest;
  });
  return is_same;
}

std::string keep_stored_file(const ImageFile& image, const StoredFile& file, const std::string& kept_files) {
  const std::filesystem::path original = image.text(image.objects()[file.object].name);
  const std::filesystem::path kept =
      std::filesystem::path(kept_files) / name_of(file.digest) / original.filename();
  if (!is_same_as(image, file, kept)) {
    create_private_directories(kept.parent_path());
    // Another host may be doing the same.
    const std::string unfinished = fmt::format("{}.{:x}", kept.string(), os::random_number());
    std::error_code error;
    if (::link(image.path_of(file).c_str(), unfinished.c_str()) != 0) {
      std::filesystem::copy_file(image.path_of(file), unfinished, error);
    }
    errno = error.value();
    os::check(error ? -1 : ::rename(unfinished.c_str(), kept.c_str()),
              fmt::format("create '{}'", kept.string()));
    ::unlink(unfinished.c_str());
  }
  return kept;
}

RestoredObjects::RestoredObjects(std::span<const ImageFile> images,
                                 std::optional<std::vector<MemoryObject>> wanted, std::string kept_files)
    : kept_files_(std::move(kept_files)) {
  for (const ImageFile& image : images) {
    for (const MemoryObject& object : image.objects()) {
      RestoredObject& restored =
          files_.try_emplace(key_of(object), RestoredObject{object, image.text(object.name)}).first->second;
      merge(restored.object, object);
      if (object.has(MemoryObject::is_named)) {
        restored.name = image.text(object.name);
      }
    }
  }
  if (wanted) {
    std::map<Key, RestoredObject> all = std::exchange(files_, {});
    for (const MemoryObject& object : *wanted) {
      files_.insert(all.extract(key_of(object)));
    }
  }
  for (const ImageFile& image : images) {
    find_stored_files(image);
  }
  for (auto& [key, restored] : files_) {
    if (restored.file) {
      continue;
    }
    restored.file = restored.object.has(MemoryObject::is_named)
                        ? create_shared_memory_for(restored.name)
                        : create_nameless_file(restored.object, restored.name);
  }
  for (const ImageFile& image : images) {
    fill_from(image);
  }
  for (auto& [key, restored] : files_) {
    if (restored.object.has(MemoryObject::is_stored_whole)) {
      continue;
    }
    os::check(::ftruncate(restored.file.get(), static_cast<off_t>(restored.object.size)),
              fmt::format("bring back '{}'", restored.name));
    if (restored.object.has(MemoryObject::is_named)) {
      restored.file = name_shared_memory(restored.file, restored.object, restored.name);
    }
  }
}

void RestoredObjects::find_stored_files(const ImageFile& image) {
  for (const StoredFile& stored : image.stored_files()) {
    const auto wanted = files_.find(key_of(image.objects()[stored.object]));
    if (wanted == files_.end() || wanted->second.file) {
      continue;
    }
    RestoredObject& restored = wanted->second;
    restored.name = image.text(image.objects()[stored.object].name);
    if (allows_code(restored.name) && is_same_as(image, stored, restored.name)) {
      restored.path = restored.name;
    } else if (!kept_files_.empty() && allows_code(image.path())) {
      error_of([&] { restored.path = keep_stored_file(image, stored, kept_files_); });
    }
    if (!restored.path.empty()) {
      restored.file = open_to_read(restored.path);
      continue;
    }
    restored.file = create_nameless_file(restored.object, restored.name);
    read_for_digest(open_to_read(image.path_of(stored)), image.path_of(stored),
                    [&](std::uint64_t offset, std::span<const std::byte> piece) {
                      write_fully(restored.file, offset, piece, restored.name);
                    });
  }
}

void RestoredObjects::fill_from(const ImageFile& image) {
  std::optional<PageReader> reader;
  std::vector<std::byte> buffer;
  for (std::size_t index = 0; index < image.blocks().size(); ++index) {
    const PageBlock& block = image.blocks()[index];
    const auto target =
        block.owner != address_space ? files_.find(key_of(image.objects()[block.owner])) : files_.end();
    if (target == files_.end() || target->second.object.has(MemoryObject::is_stored_whole)) {
      continue;
    }
    buffer.resize(block_span);
    (reader ? *reader : reader.emplace(image)).read_block(index, buffer.data());
    const std::byte* next = buffer.data();
    block.pages.for_each_run([&](std::uint64_t distance, std::uint64_t size) {
      write_fully(target->second.file, block.start + distance, {next, size}, target->second.name);
      next += size;
    });
  }
}

}  // namespace ductile::image
