#include "image/storing/pack_writer.hpp"

#include <cstring>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "image/restore/file_access.hpp"
#include "image/restore/page_reader.hpp"
#include "image/storing/file_store.hpp"
#include "os/file_system.hpp"
#include "os/random.hpp"

namespace ductile::image {
namespace {

/// O_DIRECT needs buffers that are aligned to pages.
struct alignas(page) AlignedPage {
  std::array<std::byte, page> bytes;
};

/// So many pages of retired packs are gathered for one write.
constexpr std::size_t most_moved = 64;

/// The page cache would cost a copy, and as much memory again as the checkpoint, which counts against the
/// job's limit. A file server's client needs its cache to keep enough writes under way.
void bypass_cache_if_local(const os::Descriptor& file) {
  if (const os::FileSystem system(file.get()); system.is_ext4_or_xfs() && system.block_size() <= page) {
    ::fcntl(file.get(), F_SETFL, O_DIRECT);
  }
}

}  // namespace

PackWriter::PackWriter(const PreviousPages& previous, std::string folder, std::uint32_t number,
                       StorageGuard guard)
    : previous_(previous),
      folder_(std::move(folder)),
      number_(number),
      guard_(std::move(guard)),
      old_packs_(previous.packs().size()),
      id_(os::random_number()),
      path_(folder_ + '/' + name_of(Pack{id_})) {}

bool PackWriter::try_to_keep(std::uint32_t pack) {
  const PreviousPages::PreviousPack& old = previous_.packs()[pack];
  std::call_once(old_packs_[pack].is_tried, [&] {
    // After a restart, another host may have processes with pages there too.
    const std::string target = folder_ + '/' + name_of(old.pack);
    old_packs_[pack].is_linked =
        !old.is_retired && (::link(old.path.c_str(), target.c_str()) == 0 || errno == EEXIST);
  });
  return old_packs_[pack].is_linked;
}

void PackWriter::read_old(const StoredPage& entry, std::byte* buffer) {
  const std::string& path = previous_.packs()[entry.pack].path;
  OldPack& pack = old_packs_[entry.pack];
  const auto error = error_of([&] {
    std::call_once(pack.is_opened,
                   [&] { pack.file = os::Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)); });
    read_fully(pack.file, entry.place * page, {buffer, page}, path);
    verify_page(buffer, entry, path);
  });
  if (error) {
    throw PassingStorageError(error->what());
  }
}

std::uint32_t PackWriter::append(std::span<const std::byte> pages) {
  if (pages.empty()) {
    return 0;
  }
  guard_(pages.size());
  std::call_once(is_created_, [this] {
    file_ = os::Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    bypass_cache_if_local(file_);
  });
  os::check(file_.get(), fmt::format("create '{}'", path_));
  const std::uint64_t first = page_count_.fetch_add(pages.size() / page);
  narrow<std::uint32_t>(first + pages.size() / page);
  write_fully(file_, first * page, pages, path_);
  // Writeback starts at once, so that little is left for the final fsync.
  ::sync_file_range(file_.get(), static_cast<off_t>(first * page), static_cast<off_t>(pages.size()),
                    SYNC_FILE_RANGE_WRITE);
  return static_cast<std::uint32_t>(first);
}

void PackWriter::store(const StagedBlock& block, std::byte* changed, std::vector<StoredPage>& table) {
  const auto new_pack = static_cast<std::uint32_t>(old_packs_.size());
  const std::span previous = find_previous_pages(previous_.blocks(), block.owner_key, block.start);
  const bool is_scrubbed = (block.start / block_span + number_) % scrub_period == 0;
  // The changed pages close up in their buffer, and those of retired packs are gathered in another.
  std::vector<AlignedPage> moved;
  std::vector<std::size_t> fresh;
  std::vector<std::size_t> carried;
  const auto write_out = [&](std::span<const std::byte> pages, std::vector<std::size_t>& entries) {
    const std::uint32_t first = append(pages);
    for (const std::size_t entry : std::exchange(entries, {})) {
      table[entry].place += first;
    }
  };
  const std::byte* next = changed;
  std::byte* end = changed;
  block.pages.for_each([&](std::uint64_t index) {
    const StoredPage old = previous.empty() ? StoredPage() : previous[index];
    const std::byte* bytes = block.changed.has(index) ? std::exchange(next, next + page) : nullptr;
    const std::uint64_t sum = bytes != nullptr ? checksum_of_page(bytes) : old.checksum;
    AlignedPage stored;
    if (sum == 0) {
      fail(ErrorClass::intern, "a process takes a page for unchanged that the previous checkpoint lacks");
    } else if (sum == old.checksum && try_to_keep(old.pack)) {
      if (is_scrubbed) {
        read_old(old, stored.bytes.data());
      }
      table.push_back(old);
    } else if (bytes != nullptr) {
      fresh.push_back(table.size());
      table.push_back({sum, new_pack, static_cast<std::uint32_t>((end - changed) / page)});
      if (bytes != end) {
        std::memcpy(end, bytes, page);
      }
      end += page;
    } else {
      read_old(old, stored.bytes.data());
      carried.push_back(table.size());
      table.push_back({sum, new_pack, static_cast<std::uint32_t>(moved.size())});
      moved.push_back(stored);
      if (moved.size() == most_moved) {
        write_out(std::as_bytes(std::span(moved)), carried);
        moved.clear();
      }
    }
  });
  write_out({changed, end}, fresh);
  write_out(std::as_bytes(std::span(moved)), carried);
}

void PackWriter::finish() {
  if (file_) {
    os::check(::fsync(file_.get()), fmt::format("write '{}'", path_));
  }
}

std::vector<Pack> PackWriter::list_packs(std::span<StoredPage> table) const {
  constexpr std::uint32_t unlisted = 0xffff'ffff;
  std::vector<std::uint32_t> indices(old_packs_.size() + 1, unlisted);
  std::vector<Pack> packs;
  for (StoredPage& entry : table) {
    if (indices[entry.pack] == unlisted) {
      indices[entry.pack] = static_cast<std::uint32_t>(packs.size());
      packs.push_back(entry.pack < old_packs_.size() ? previous_.packs()[entry.pack].pack
                                                     : Pack{id_, page_count_});
    }
    entry.pack = indices[entry.pack];
  }
  return packs;
}

}  // namespace ductile::image
