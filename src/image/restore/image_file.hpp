#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "image/format.hpp"
#include "os/descriptor.hpp"

namespace ductile::image {

/// Reads and checks an image's header and tables. The file is not trusted: any damage throws an Error that
/// names it.
class ImageFile {
 public:
  explicit ImageFile(std::string path);

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  const ImageHeader& header() const { return header_; }
  const std::vector<MemoryRegion>& regions() const { return regions_; }
  const std::vector<MemoryObject>& objects() const { return objects_; }
  const std::vector<RequiredFile>& files() const { return files_; }
  const std::vector<PageBlock>& blocks() const { return blocks_; }
  const std::vector<FileDescription>& descriptions() const { return descriptions_; }
  const char* text(TextOffset start) const { return &text_[static_cast<std::uint32_t>(start)]; }

  /// Replaces the path of each file in the tables by what `relocate` makes of it.
  void relocate_files(FunctionRef<std::string(const std::string&)> relocate);

  /// Where in the file the pages of a block are.
  std::uint64_t offset_of(std::size_t block) const { return offsets_[block]; }

  /// Opens the image. This class keeps no descriptor, since a job may have more ranks than a process may have
  /// open files.
  os::Descriptor open() const;

  /// Reads a block's pages into `buffer`, which has room for 512, and verifies their checksum.
  void read_block(const os::Descriptor& file, std::size_t block, std::byte* buffer) const;

 private:
  [[noreturn]] void reject(std::string_view flaw) const;
  void read_at(const os::Descriptor& file, std::uint64_t offset, std::span<std::byte> room) const;
  std::uint64_t read_header(const os::Descriptor& file);
  void check_text(TextOffset start) const;
  void check_files() const;
  void check_regions() const;
  void check_block(const PageBlock& block) const;

  std::string path_;
  std::uint64_t size_ = 0;
  ImageHeader header_;
  std::vector<MemoryRegion> regions_;
  std::vector<MemoryObject> objects_;
  std::vector<RequiredFile> files_;
  std::vector<PageBlock> blocks_;
  std::vector<char> text_;
  std::vector<FileDescription> descriptions_;
  std::vector<std::uint64_t> offsets_;
};

/// Calls back with each run of consecutive pages: its distance from the block's start, and its size.
void for_each_run(const PageBlock& block, FunctionRef<void(std::uint64_t, std::uint64_t)> take);

}  // namespace ductile::image
