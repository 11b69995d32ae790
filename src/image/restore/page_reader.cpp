#include "image/restore/page_reader.hpp"

#include "image/restore/file_access.hpp"

namespace ductile::image {
namespace {

[[noreturn]] void fail_for_pages(const std::string& path, std::uint64_t offset) {
  fail_as_damaged(path, fmt::format("the pages at byte {} do not match their checksum", offset));
}

}  // namespace

std::vector<PageRun> PageReader::list_runs(std::size_t block) const {
  std::vector<PageRun> runs;
  const StoredPage* entry = &table_[image_.first_page_of(block)];
  image_.blocks()[block].pages.for_each([&](std::uint64_t index) {
    const PageRun next{image_.blocks()[block].start + index * page, page, entry->pack, entry->place * page};
    ++entry;
    if (PageRun* last = runs.empty() ? nullptr : &runs.back(); last != nullptr && last->pack == next.pack &&
                                                               last->position + last->size == next.position &&
                                                               last->offset + last->size == next.offset) {
      last->size += page;
    } else {
      runs.push_back(next);
    }
  });
  return runs;
}

void PageReader::read_block(std::size_t block, std::byte* buffer) {
  const StoredPage* entry = &table_[image_.first_page_of(block)];
  const std::uint64_t first_offset = entry->place * page;
  std::byte* next = buffer;
  for (const PageRun& run : list_runs(block)) {
    const std::string path = image_.path_of(image_.packs()[run.pack]);
    os::Descriptor& pack = packs_[run.pack];
    if (!pack) {
      pack = open_to_read(path);
    }
    read_fully(pack, run.offset, {next, run.size}, path);
    for (const std::byte* end = next + run.size; next < end; next += page) {
      if (image_.header().version > 1) {
        verify_page(next, *entry++, path);
      }
    }
  }
  if (image_.header().version == 1 && checksum({buffer, next}) != image_.blocks()[block].checksum) {
    fail_for_pages(image_.path(), first_offset);
  }
}

void verify_page(const std::byte* bytes, const StoredPage& entry, const std::string& path) {
  if (checksum_of_page(bytes) != entry.checksum) {
    fail_for_pages(path, entry.place * page);
  }
}

}  // namespace ductile::image
