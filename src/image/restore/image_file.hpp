#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "image/format.hpp"
#include "os/descriptor.hpp"

namespace ductile::image {

/// An image whose header and tables have been read and found sound. Its bytes may be anything: what is wrong
/// with them is an Error that names the file.
class ImageFile {
 public:
  explicit ImageFile(std::string path);

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  const Header& header() const { return header_; }
  const std::vector<Region>& regions() const { return regions_; }
  const std::vector<Object>& objects() const { return objects_; }
  const std::vector<File>& files() const { return files_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<Description>& descriptions() const { return descriptions_; }
  const char* text(Text start) const { return &text_[static_cast<std::uint32_t>(start)]; }

  /// Gives each of its files the path that the function makes of the present one.
  void relocate_files(FunctionRef<std::string(const std::string&)> relocate);

  /// Where in the file the pages of a block are.
  std::uint64_t offset_of(std::size_t block) const { return offsets_[block]; }

  /// An image holds no descriptor, since a job may have more ranks than a process may have files.
  os::Descriptor open() const;

  /// Reads a block's pages into `buffer`, which has room for a whole one, and checks them.
  void read_block(const os::Descriptor& file, std::size_t block, std::byte* buffer) const;

 private:
  [[noreturn]] void reject(std::string_view flaw) const;
  void read_at(const os::Descriptor& file, std::uint64_t offset, std::span<std::byte> room) const;
  std::uint64_t read_header(const os::Descriptor& file);
  void check_text(Text start) const;
  void check_files() const;
  void check_regions() const;
  void check_block(const Block& block) const;

  std::string path_;
  std::uint64_t size_ = 0;
  Header header_;
  std::vector<Region> regions_;
  std::vector<Object> objects_;
  std::vector<File> files_;
  std::vector<Block> blocks_;
  std::vector<char> text_;
  std::vector<Description> descriptions_;
  std::vector<std::uint64_t> offsets_;
};

/// Calls back with each run of consecutive pages: its distance from the block's start, and its size.
void for_each_run(const Block& block, FunctionRef<void(std::uint64_t, std::uint64_t)> take);

}  // namespace ductile::image
