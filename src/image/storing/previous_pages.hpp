#pragma once

#include <vector>

#include "image/previous_block.hpp"
#include "image/restore/image_file.hpp"
#include "os/shared_memory.hpp"

namespace ductile::image {

/// The pages that a host's processes had in the previous checkpoint, which the next can refer to.
///
/// A pack is *retired* when less than half of it is still in use, or when there are too many. The next
/// checkpoint then takes its pages into its own pack. So a checkpoint never holds much more than twice its
/// pages, however many came before it.
class PreviousPages {
 public:
  static constexpr std::size_t most_packs = 100;

  struct PreviousPack {
    Pack pack;
    std::string path;
    std::uint64_t pages_in_use = 0;
    bool is_retired = false;
  };

  /// It leaves out what cannot be read, or has been touched since it was written.
  explicit PreviousPages(const std::vector<std::string>& images);

  /// A memory file with the blocks, whose pages name these packs.
  const os::Descriptor& file() const { return file_; }
  std::span<const PreviousBlock> blocks() const { return blocks_; }
  const std::vector<PreviousPack>& packs() const { return packs_; }

 private:
  void add(const ImageFile& image);
  void choose_retired_packs();

  os::Descriptor file_ = os::create_memory_file("ductile-previous");
  os::Mapping mapping_;
  std::span<PreviousBlock> blocks_;
  std::vector<PreviousPack> packs_;
};

}  // namespace ductile::image
