#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "image/storing/file_store.hpp"
#include "image/storing/pack_writer.hpp"
#include "image/storing/staging_file.hpp"

namespace ductile::image {

/// Stores one host's part of a checkpoint, on threads of its own: takes what the processes have staged, and
/// writes the pack, the mapped files and the images. To destroy it calls the work off.
///
/// The threads leave the processors to the processes until `hurry`, or until one of those has to wait.
class CheckpointWriter : Pinned {
 public:
  struct Settings {
    std::string folder;
    std::uint32_t number = 0;
    /// The file name of each image, and its process's staging file.
    std::vector<std::pair<std::string, std::shared_ptr<const StagingFile>>> images;
    std::shared_ptr<const PreviousPages> previous;
    /// The working directories of the processes.
    std::vector<std::string> directories;
    /// With less spare memory, the job is about to need what the staged pages take. It is 0 if the job waits.
    Bytes least_spare_memory = 0;
    /// These two are called on the writer's threads. `is_over` is called once, and `outcome` is ready then.
    std::function<Bytes()> spare_memory;
    std::function<void()> is_over;
  };

  struct Outcome {
    std::optional<std::string> failure;
    /// See PassingStorageError.
    bool may_pass = false;
  };

  CheckpointWriter(Settings settings, FileStore& files);
  ~CheckpointWriter();

  void hurry() { is_hurried_ = true; }
  std::optional<Outcome> outcome() const { return is_over_ ? std::optional(outcome_) : std::nullopt; }

 private:
  struct StoredImage {
    Tables tables;
    std::vector<StoredPage> page_table;
  };

  void run();
  void guarded(FunctionRef<void()> work);
  void store_images();
  void store_image(const StagingFile& staging, StoredImage& image);
  void require_memory_to_store(Bytes size) const;
  void watch_memory();
  void write_image(const std::string& name, StoredImage& image) const;
  void sync_files_of_processes() const;

  Settings settings_;
  FileStore& files_;
  StorageGuard guard_ = [this](Bytes size) { require_memory_to_store(size); };
  PackWriter packs_;
  bool is_folder_in_memory_;
  std::vector<StoredImage> images_;
  std::atomic<std::size_t> next_image_ = 0;
  std::atomic<std::size_t> images_taken_ = 0;
  std::atomic<bool> is_hurried_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> is_over_ = false;
  Outcome outcome_;
  std::thread thread_;
};

}  // namespace ductile::image
