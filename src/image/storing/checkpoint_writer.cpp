#include "image/storing/checkpoint_writer.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "image/restore/file_access.hpp"
#include "os/background_thread.hpp"
#include "os/file_system.hpp"

namespace ductile::image {
namespace {

constexpr std::size_t most_threads = 4;

struct Stopped {};

}  // namespace

CheckpointWriter::CheckpointWriter(Settings settings, FileStore& files)
    : settings_(std::move(settings)),
      files_(files),
      packs_(*settings_.previous, settings_.folder, settings_.number, guard_),
      is_folder_in_memory_(os::FileSystem(settings_.folder.c_str()).is_in_memory()),
      images_(settings_.images.size()),
      thread_(os::make_background_thread([this] { run(); })) {}

CheckpointWriter::~CheckpointWriter() {
  is_stopped_ = true;
  thread_.join();
}

void CheckpointWriter::run() {
  const auto is_waiting = [](const auto& image) { return image.second->header().is_waiting != 0; };
  while (!is_hurried_ && !is_stopped_ && std::ranges::none_of(settings_.images, is_waiting)) {
    ::usleep(500);
  }
  std::vector<std::thread> helpers;
  guarded([&] {
    helpers.push_back(os::make_background_thread([this] { watch_memory(); }));
    while (helpers.size() < std::min(images_.size(), most_threads)) {
      helpers.push_back(os::make_background_thread([this] { guarded([this] { store_images(); }); }));
    }
    store_images();
  });
  std::ranges::for_each(helpers, &std::thread::join);
  guarded([this] {
    packs_.finish();
    for (std::size_t index = 0; index < images_.size(); ++index) {
      write_image(settings_.images[index].first, images_[index]);
    }
    sync_files_of_processes();
  });
  for (const auto& [name, staging] : settings_.images) {
    if (outcome_.failure) {
      staging->note_failure(*outcome_.failure);
    }
  }
  is_over_ = true;
  settings_.is_over();
}

/// The first failure stops all threads.
void CheckpointWriter::guarded(FunctionRef<void()> work) {
  try {
    if (!is_stopped_) {
      work();
    }
  } catch (const Stopped&) {
    return;
  } catch (const std::exception& error) {
    if (!is_stopped_.exchange(true)) {
      outcome_ = {os::describe(error), dynamic_cast<const PassingStorageError*>(&error) != nullptr};
    }
  }
}

void CheckpointWriter::store_images() {
  for (std::size_t index = 0; (index = next_image_++) < images_.size();) {
    store_image(*settings_.images[index].second, images_[index]);
  }
}

void CheckpointWriter::store_image(const StagingFile& staging, StoredImage& image) {
  std::vector<PageBlock> blocks;
  const auto store_block = [&](const StagedBlock& block, std::byte* changed) {
    packs_.store(block, changed, image.page_table);
    if (block.is_continuation == 0) {
      blocks.push_back({.start = block.start, .owner = block.owner});
    }
    block.pages.for_each([&](std::uint64_t index) { blocks.back().pages.add(index); });
  };
  std::optional<Tables> tables;
  while (!(tables = staging.take_tables())) {
    if (is_stopped_) {
      throw Stopped();
    }
    if (!staging.try_to_take_block(store_block)) {
      staging.await_more();
    }
  }
  image.tables = std::move(*tables);
  image.tables.blocks = std::move(blocks);
  for (StoredFile& file : image.tables.stored_files) {
    const MemoryObject& object = image.tables.objects.at(file.object);
    file.digest = files_.store(&image.tables.text.at(number(object.name)), object, file.modified,
                               settings_.folder, guard_);
  }
  staging.note_stored();
  ++images_taken_;
}

void CheckpointWriter::require_memory_to_store(Bytes size) const {
  constexpr Bytes margin = 4 * block_span;
  if (is_folder_in_memory_ && settings_.spare_memory() < size + margin) {
    // The memory may be enough once the job waits, and no pages are staged.
    throw PassingStorageError(
        fmt::format("'{}' is on a file system in memory, of which the job has too little to spare",
                    std::filesystem::path(settings_.folder).parent_path().native()));
  }
}

/// A job that runs meanwhile may come to need the memory that its staged pages take. This has a thread of its
/// own, since the storing threads may be waiting for the disk then.
void CheckpointWriter::watch_memory() {
  const auto is_crowding_job = [this] {
    constexpr Bytes harmless = 512 * kibibyte;
    const auto holds_memory = [](const auto& image) { return image.second->pending() > harmless; };
    return is_hurried_ && settings_.least_spare_memory > 0 &&
           std::ranges::any_of(settings_.images, holds_memory) &&
           settings_.spare_memory() < settings_.least_spare_memory;
  };
  for (; !is_stopped_ && images_taken_ < images_.size(); ::usleep(1000)) {
    guarded([&] {
      if (is_crowding_job()) {
        throw PassingStorageError("the job needs the memory that holds the checkpoint");
      }
    });
  }
  // After `discard`, a thread that is storing a block reads zeros, but a stopped checkpoint is not committed.
  for (const auto& [name, staging] : settings_.images) {
    if (is_stopped_) {
      staging->discard();
    }
  }
}

void CheckpointWriter::write_image(const std::string& name, StoredImage& image) const {
  const std::string path = settings_.folder + '/' + name;
  image.tables.packs = packs_.list_packs(image.page_table);
  const std::vector<std::byte> start = encode_image(image.tables, image.page_table);
  const os::Descriptor file(os::check(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                                      fmt::format("create '{}'", path)));
  write_fully(file, 0, start, path);
  write_fully(file, start.size(), std::as_bytes(std::span(image.page_table)), path);
  os::check(::fsync(file.get()), fmt::format("write '{}'", path));
}

/// The files that the processes have open for writing must outlast a crash of the host, and so must those
/// that they have closed. The second are most likely on the file systems of their working directories.
void CheckpointWriter::sync_files_of_processes() const {
  std::set<std::string> written;
  for (const StoredImage& image : images_) {
    for (const RequiredFile& file : image.tables.files) {
      if (file.access != FileAccess::read) {
        written.insert(&image.tables.text.at(number(file.path)));
      }
    }
  }
  std::vector<std::string> directories = settings_.directories;
  for (const std::string& path : written) {
    const os::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) {
      // The job has renamed or removed it since.
      directories.push_back(std::filesystem::path(path).parent_path());
    } else if (::fdatasync(file.get()) != 0 && errno != EINVAL) {
      os::fail_with_errno(fmt::format("write '{}'", path));
    }
  }
  std::set<dev_t> synced;
  for (const std::string& path : directories) {
    const os::Descriptor directory(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (struct stat status{}; ::fstat(directory.get(), &status) == 0 && synced.insert(status.st_dev).second) {
      // An error is ignored, since it may be about anyone's file.
      ::syncfs(directory.get());
    }
  }
}

}  // namespace ductile::image
