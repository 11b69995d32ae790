#pragma once

#include <map>

#include "image/restore/image_file.hpp"

namespace ductile::image {

/// Pages that follow each other both in memory and in a pack.
struct PageRun {
  /// An address, or an offset in an object.
  std::uint64_t position;
  std::uint64_t size;
  std::uint32_t pack;
  std::uint64_t offset;
};

/// Reads the pages of an image from its packs. Only one thread may use it at a time.
class PageReader {
 public:
  explicit PageReader(const ImageFile& image) : image_(image), table_(image.read_page_table()) {}

  /// The runs of a block, in the order of their positions.
  std::vector<PageRun> list_runs(std::size_t block) const;

  /// Reads a block's pages one after the other into `buffer`, which has room for 512, and verifies their
  /// checksums.
  void read_block(std::size_t block, std::byte* buffer);

 private:
  const ImageFile& image_;
  std::vector<StoredPage> table_;
  std::map<std::uint32_t, os::Descriptor> packs_;
};

/// Fails, naming the pack, unless the page has the entry's checksum.
void verify_page(const std::byte* bytes, const StoredPage& entry, const std::string& path);

}  // namespace ductile::image
