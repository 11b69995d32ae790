#include "image/restore/verification.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/error_of.hpp"
#include "os/resources.hpp"

namespace ductile::image {

void verify_pages(std::span<const ImageFile> images, const std::function<void(std::size_t)>& note_percent) {
  // A task is an image and the first of so many blocks in a row, which lets the kernel read ahead.
  constexpr std::size_t blocks_per_task = 64;
  std::vector<std::pair<const ImageFile*, std::size_t>> tasks;
  for (const ImageFile& image : images) {
    for (std::size_t first = 0; first < image.blocks().size(); first += blocks_per_task) {
      tasks.emplace_back(&image, first);
    }
  }
  std::atomic<std::size_t> next_task = 0;
  std::mutex mutex;
  std::optional<Error> flaw;
  const std::thread::id caller = std::this_thread::get_id();
  const auto verify_tasks = [&] {
    std::vector<std::byte> buffer(block_span);
    for (std::size_t task = 0; (task = next_task++) < tasks.size();) {
      if (note_percent && std::this_thread::get_id() == caller) {
        note_percent(100 * task / tasks.size());
      }
      const auto [image, first] = tasks[task];
      const os::Descriptor file = image->open();
      for (std::size_t block = first; block < std::min(first + blocks_per_task, image->blocks().size());
           ++block) {
        image->read_block(file, block, buffer.data());
      }
    }
  };
  const auto work = [&] {
    if (auto error = error_of(verify_tasks)) {
      next_task = tasks.size();
      const std::lock_guard lock(mutex);
      flaw = std::move(error);
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(tasks.size(), os::allowed_processors().size())) {
      helpers.emplace_back(work);
    }
    work();
  }
  if (flaw) {
    throw Error(*flaw);
  }
}

}  // namespace ductile::image
