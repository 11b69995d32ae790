#pragma once

#include <span>
#include <string_view>

#include "image/board.hpp"
#include "image/format.hpp"
#include "image/workshop.hpp"

namespace ductile::image {

/// Writes an image: the pages as they come, and the tables at the end.
class Writer : Pinned {
 public:
  /// `path` is for messages.
  Writer(Workshop& workshop, Board& board, int file, std::string_view path);

  Header& header() { return header_; }

  void add_region(const Region& region) { regions_.push_back(region); }

  /// These two return an index, which is the same for the same object or file. A file that is added again
  /// gets the later size and time, and the stronger access.
  std::uint32_t add_object(Object object, std::string_view name);
  std::uint32_t add_file(File file, std::string_view path, std::string_view locks = {});

  std::uint32_t add_description(Description description, std::string_view path, std::string_view locks);

  /// Whether the object is known as named shared memory.
  bool is_named(std::uint64_t device, std::uint64_t inode) const;

  /// Whether this process is the one to save that part of the object.
  bool claim(std::uint32_t object, std::uint64_t offset, std::uint64_t size);

  /// Room for one block, for what has to be read before it can be staged.
  std::byte* spare_block() { return spare_; }

  /// Copies those of the `wanted` pages from `source` that are not all zeros. Some memory changes even while
  /// its process is parked, and the checksum has to be of what is written.
  void stage(const std::byte* source, const PageSet& wanted);
  void write_staged(std::uint32_t owner, std::uint64_t start);

  /// Saves what nobody else has claimed of the object that is open as `descriptor`. Skipping holes moves
  /// the offset for a moment, which will not do if other processes share it.
  void add_contents(std::uint32_t object, int descriptor, bool skips_holes = true);

  /// Makes the image durable.
  void finish();

 private:
  Text add_text(std::string_view text);
  void append(std::span<const std::byte> bytes);
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

  Workshop& workshop_;
  Board& board_;
  int file_;
  std::string_view path_;
  Header header_;
  List<Region> regions_;
  List<Object> objects_;
  List<File> files_;
  List<Block> blocks_;
  List<char> text_;
  List<Description> descriptions_;
  std::byte* staged_;
  PageSet staged_pages_;
  std::byte* spare_;
  std::uint64_t end_ = page;
  std::uint64_t flushed_ = 0;
};

/// A file as its server knows it: on NFS, `stat` may answer from an old cache. `path` ends with a zero byte.
File measure_file(Workshop& workshop, std::string_view path, Access access);

/// The first `count` pages.
PageSet first_pages(std::uint64_t count);

}  // namespace ductile::image
