#include "image/restore/verification.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "base/error_of.hpp"
#include "image/restore/file_access.hpp"
#include "image/restore/page_reader.hpp"
#include "os/resources.hpp"

namespace ductile::image {
namespace {

using Check = std::function<void()>;

/// The checks share the processors. Any of them may also wait for the disk, so there are at least two
/// threads.
void run_checks(const std::vector<Check>& checks, FunctionRef<void(std::size_t done)> note_progress) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::optional<Error> flaw;
  const auto work = [&](bool is_caller) {
    auto error = error_of([&] {
      for (std::size_t index = 0; (index = next++) < checks.size();) {
        if (is_caller) {
          note_progress(index);
        }
        checks[index]();
      }
    });
    if (error) {
      next = checks.size();
      const std::lock_guard lock(mutex);
      flaw = std::move(error);
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(checks.size(), os::allowed_processors().size() + 1)) {
      helpers.emplace_back(work, false);
    }
    work(true);
  }
  if (flaw) {
    throw Error(*flaw);
  }
}

/// `entries` are of one pack, in its order. Short gaps between them are read too, which is quicker than to
/// skip them.
void verify_entries(const std::string& path, std::span<const StoredPage> entries) {
  constexpr std::uint32_t pages_per_read = 64;
  const os::Descriptor pack = open_to_read(path);
  std::vector<std::byte> buffer(pages_per_read * page);
  while (!entries.empty()) {
    const std::uint32_t first = entries.front().place;
    const std::span part(entries.begin(), std::ranges::partition_point(entries, [&](const StoredPage& entry) {
                           return entry.place - first < pages_per_read;
                         }));
    read_fully(pack, first * page, std::span(buffer).first((part.back().place - first + 1) * page), path);
    for (const StoredPage& entry : part) {
      verify_page(&buffer[(entry.place - first) * page], entry, path);
    }
    entries = entries.subspan(part.size());
  }
}

void list_page_checks(const ImageFile& image, std::vector<StoredPage>& table, std::vector<Check>& checks) {
  constexpr std::size_t pages_per_check = 16'384;
  if (image.header().version == 1) {
    return checks.push_back([&image] {
      PageReader reader(image);
      std::vector<std::byte> buffer(block_span);
      for (std::size_t block = 0; block < image.blocks().size(); ++block) {
        reader.read_block(block, buffer.data());
      }
    });
  }
  table = image.read_page_table();
  std::ranges::sort(table, {}, [](const StoredPage& entry) { return std::pair(entry.pack, entry.place); });
  for (std::span<const StoredPage> rest = table; !rest.empty();) {
    const auto end = std::ranges::upper_bound(rest, rest.front().pack, {}, &StoredPage::pack);
    const std::span part = rest.first(std::min<std::size_t>(end - rest.begin(), pages_per_check));
    checks.emplace_back(
        [&image, part] { verify_entries(image.path_of(image.packs()[part.front().pack]), part); });
    rest = rest.subspan(part.size());
  }
}

}  // namespace

void verify_pages(std::span<const ImageFile> images, const std::function<void(std::size_t)>& note_percent) {
  // The page tables of a large job do not all fit into memory.
  constexpr std::uint64_t most_pages_at_once = 4 << 20;
  std::set<Digest> seen;
  for (std::size_t first = 0, end = 0; first < images.size(); first = end) {
    std::vector<std::vector<StoredPage>> tables;
    std::vector<Check> checks;
    for (std::uint64_t pages = 0; end < images.size() && pages < most_pages_at_once; ++end) {
      pages += images[end].header().page_count;
      list_page_checks(images[end], tables.emplace_back(), checks);
      for (const StoredFile& file : images[end].stored_files()) {
        if (seen.insert(file.digest).second) {
          checks.emplace_back([path = images[end].path_of(file), digest = file.digest] {
            if (read_for_digest(open_to_read(path), path) != digest) {
              fail_as_damaged(path, "it does not match its checksum");
            }
          });
        }
      }
    }
    run_checks(checks, [&](std::size_t done) {
      if (note_percent) {
        note_percent(100 * (first * checks.size() + (end - first) * done) / (images.size() * checks.size()));
      }
    });
  }
}

}  // namespace ductile::image
