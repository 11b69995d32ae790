#include "image/storing/previous_pages.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error_of.hpp"

namespace ductile::image {
namespace {

BlockKey key_of_block(const ImageFile& image, const PageBlock& block) {
  return {
      block.owner == address_space ? image.header().lineage.key : owner_key_of(image.objects()[block.owner]),
      block.start};
}

/// An image is written after its packs.
bool is_untouched(const ImageFile& image, const Pack& pack) {
  std::error_code error;
  const std::string path = image.path_of(pack);
  return std::filesystem::file_size(path, error) >= pack.page_count * page && !error &&
         std::filesystem::last_write_time(path, error) <=
             std::filesystem::last_write_time(image.path(), error);
}

}  // namespace

PreviousPages::PreviousPages(const std::vector<std::string>& images) {
  std::vector<ImageFile> opened;
  std::vector<BlockKey> keys;
  for (const std::string& path : images) {
    error_of([&] {
      if (ImageFile image(path); image.header().version == format_version) {
        std::ranges::transform(image.blocks(), std::back_inserter(keys),
                               [&](const PageBlock& block) { return key_of_block(image, block); });
        opened.push_back(std::move(image));
      }
    });
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  if (keys.empty()) {
    return;
  }
  const Bytes size = keys.size() * sizeof(PreviousBlock);
  os::grow_memory_file(file_, size);
  mapping_ = os::Mapping(file_, 0, size);
  blocks_ = {reinterpret_cast<PreviousBlock*>(mapping_.data()), keys.size()};
  for (std::size_t index = 0; index < keys.size(); ++index) {
    blocks_[index].key = keys[index];
  }
  for (const ImageFile& image : opened) {
    error_of([&] { add(image); });
  }
  choose_retired_packs();
}

void PreviousPages::add(const ImageFile& image) {
  const std::vector<StoredPage> table = image.read_page_table();
  std::vector<std::optional<std::uint32_t>> indices;
  for (const Pack& pack : image.packs()) {
    auto known = std::ranges::find(packs_, pack.id, [](const PreviousPack& other) { return other.pack.id; });
    if (known == packs_.end() && is_untouched(image, pack)) {
      known = packs_.insert(packs_.end(), {pack, image.path_of(pack)});
    }
    indices.push_back(known != packs_.end() ? std::optional<std::uint32_t>(known - packs_.begin())
                                            : std::nullopt);
  }
  const StoredPage* entry = table.data();
  for (const PageBlock& block : image.blocks()) {
    PreviousBlock& previous =
        *std::ranges::lower_bound(blocks_, key_of_block(image, block), {}, &PreviousBlock::key);
    previous.serial = image.header().lineage.serial;
    block.pages.for_each([&](std::uint64_t index) {
      if (const std::optional<std::uint32_t> pack = indices[entry->pack]) {
        previous.pages[block.start % block_span / page + index] = {entry->checksum, *pack, entry->place};
        ++packs_[*pack].pages_in_use;
      }
      ++entry;
    });
  }
}

void PreviousPages::choose_retired_packs() {
  std::vector<PreviousPack*> staying;
  for (PreviousPack& pack : packs_) {
    pack.is_retired = 2 * pack.pages_in_use < pack.pack.page_count;
    if (!pack.is_retired) {
      staying.push_back(&pack);
    }
  }
  if (staying.size() < most_packs) {
    return;
  }
  // The smallest are merged, with all others of about their size, so that a page is seldom copied twice.
  std::ranges::sort(staying, {}, &PreviousPack::pages_in_use);
  for (std::size_t index = 0; index < staying.size(); ++index) {
    if (staying.size() - index < most_packs - 1 &&
        staying[index]->pages_in_use > 2 * staying[0]->pages_in_use) {
      return;
    }
    staying[index]->is_retired = true;
  }
}

}  // namespace ductile::image
