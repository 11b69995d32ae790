#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "image/format.hpp"
#include "os/descriptor.hpp"

namespace ductile::image {

template <class Item>
using PlainVector = std::vector<Item>;
using Tables = ImageTables<PlainVector>;

/// The names of the files that lie beside an image.
std::string name_of(const Pack& pack);
std::string name_of(const Digest& digest);

/// Reads and checks an image's header and tables. The file is not trusted: any damage throws an Error that
/// names it.
class ImageFile {
 public:
  explicit ImageFile(std::string path);

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  const ImageHeader& header() const { return tables_.header; }
  const std::vector<MemoryRegion>& regions() const { return tables_.regions; }
  const std::vector<MemoryObject>& objects() const { return tables_.objects; }
  const std::vector<RequiredFile>& files() const { return tables_.files; }
  const std::vector<PageBlock>& blocks() const { return tables_.blocks; }
  const std::vector<FileDescription>& descriptions() const { return tables_.descriptions; }
  const std::vector<StoredFile>& stored_files() const { return tables_.stored_files; }
  const std::vector<Pack>& packs() const { return tables_.packs; }
  const char* text(TextOffset start) const { return &tables_.text[static_cast<std::uint32_t>(start)]; }

  /// Replaces the path of each file in the tables by what `relocate` makes of it.
  void relocate_files(FunctionRef<std::string(const std::string&)> relocate);

  /// An image of format 1 is its own only pack.
  std::string path_of(const Pack& pack) const;
  std::string path_of(const StoredFile& file) const;

  /// It takes 16 bytes for each page, so this class does not keep it. In format 1 its checksums are 0, and
  /// the blocks have them instead.
  std::vector<StoredPage> read_page_table() const;
  /// Where in the page table the pages of a block begin.
  std::uint64_t first_page_of(std::size_t block) const { return first_pages_[block]; }

 private:
  [[noreturn]] void reject(std::string_view flaw) const;
  std::uint64_t read_header(const os::Descriptor& file);
  void check_text(TextOffset start, std::uint64_t size = 0) const;
  void check_files() const;
  void check_regions() const;
  void check_block(const PageBlock& block) const;

  std::string path_;
  std::uint64_t size_ = 0;
  Tables tables_;
  std::vector<std::uint64_t> first_pages_;
};

/// Fills in the header's lengths and checksums, and returns the bytes of the image before its page table.
std::vector<std::byte> encode_image(Tables& tables, std::span<const StoredPage> page_table);

}  // namespace ductile::image
