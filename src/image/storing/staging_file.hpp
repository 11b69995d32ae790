#pragma once

#include <optional>
#include <string>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "image/restore/image_file.hpp"
#include "image/staging.hpp"
#include "os/shared_memory.hpp"

namespace ductile::image {

/// The agent's end of a staging file (staging.hpp).
class StagingFile : Pinned {
 public:
  StagingFile();

  const os::Descriptor& file() const { return file_; }
  StagingHeader& header() const { return *reinterpret_cast<StagingHeader*>(mapping_.data()); }

  /// Gives memory to so many bytes of pages in advance, so that the process only has to copy them.
  void reserve(Bytes size);
  /// How much the process has handed over, and how much of that has yet to be taken.
  Bytes produced() const { return header().produced * page; }
  Bytes pending() const { return (header().produced - header().consumed) * page; }

  /// Waits a moment if there is nothing to take.
  void await_more() const;
  /// Lends the next block and its changed pages to `take`. Returns false if there is none.
  bool try_to_take_block(FunctionRef<void(const StagedBlock&, std::byte* changed)> take) const;
  /// Gives the tables once all blocks have been taken.
  std::optional<Tables> take_tables() const;

  /// These tell the process that its image has been stored, or why that has failed.
  void note_stored() const;
  void note_failure(std::string_view reason) const;
  /// Frees all that is staged.
  void discard() const;

 private:
  bool try_to_fill(Bytes start, Bytes end) const;
  bool try_to_add_huge_page(Bytes offset) const;
  /// The start of the page that holds this offset.
  Bytes start_of_page(Bytes offset) const;

  os::Descriptor file_ = os::create_memory_file(StagingHeader::label);
  os::Mapping mapping_;
  /// The file has huge pages from its second 2 MiB up to here.
  Bytes end_of_huge_pages_ = 0;
};

}  // namespace ductile::image
