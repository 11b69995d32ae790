#include "image/storing/staging_file.hpp"

#include <cstring>

#include "image/restore/file_access.hpp"
#include "os/futex.hpp"

namespace ductile::image {

StagingFile::StagingFile() {
  os::grow_memory_file(file_, StagingHeader::size);
  mapping_ = os::Mapping(file_, 0, StagingHeader::size);
  header().agent = ::getpid();
}

void StagingFile::reserve(Bytes size) const {
  // `fallocate` would leave the pages untouched, and a virtual machine gets them only at their first use.
  const std::vector<std::byte> zeros(256 * kibibyte);
  // If a write fails, the process gets the rest of the memory as it writes.
  for (Bytes done = 0; done < size + size / pages_per_block + page; done += zeros.size()) {
    if (::pwrite(file_.get(), zeros.data(), zeros.size(), static_cast<off_t>(StagingHeader::size + done)) <
        0) {
      return;
    }
  }
}

void StagingFile::await_more() const {
  if (const std::uint32_t seen = header().produced; seen == header().consumed && header().tables_size == 0) {
    os::futex_wait(header().produced, seen, ~0U, os::now() + 5 * os::millisecond);
  }
}

std::optional<StagedBlock> StagingFile::take_block(std::byte* buffer) const {
  if (header().produced == header().consumed) {
    return std::nullopt;
  }
  const std::uint64_t offset = StagingHeader::size + header().consumed * page;
  StagedBlock block;
  read_fully(file_, offset, std::as_writable_bytes(std::span(&block, 1)), StagingHeader::label);
  const std::uint64_t count = block.changed.count();
  read_fully(file_, offset + page, {buffer, count * page}, StagingHeader::label);
  const std::uint64_t shared_with_earlier = offset % os::page_size();
  os::empty_memory_file(file_, offset - shared_with_earlier, shared_with_earlier + (1 + count) * page);
  header().consumed += static_cast<std::uint32_t>(1 + count);
  os::futex_wake(header().consumed, ~0U);
  return block;
}

std::optional<Tables> StagingFile::take_tables() const {
  if (header().tables_size == 0 || header().produced != header().consumed) {
    return std::nullopt;
  }
  std::uint64_t offset = StagingHeader::size + header().consumed * page;
  const auto read = [&](auto items) {
    read_fully(file_, offset, std::as_writable_bytes(items), StagingHeader::label);
    offset += items.size_bytes();
  };
  Tables tables;
  read(std::span(&tables.header, 1));
  tables.for_each_table([&](auto& table, std::uint32_t length) {
    table.resize(length);
    read(std::span(table));
  });
  discard();
  return tables;
}

void StagingFile::note_stored() const {
  header().is_stored = 1;
  os::futex_wake(header().consumed, ~0U);
}

void StagingFile::note_failure(std::string_view reason) const {
  if (header().phase < StagingHeader::Phase::failed) {
    header().failure.at(reason.copy(header().failure.data(), header().failure.size() - 1)) = '\0';
    header().phase = StagingHeader::Phase::failed;
  }
  discard();
}

void StagingFile::discard() const {
  os::empty_memory_file(file_, StagingHeader::size, os::size_of_file(file_));
}

}  // namespace ductile::image
