#include "image/storing/staging_file.hpp"

#include <sys/mman.h>

#include <cstring>

#include "image/restore/file_access.hpp"
#include "os/futex.hpp"
#include "os/new_kernel_calls.hpp"

namespace ductile::image {
namespace {

constexpr Bytes huge_page = 2 * mebibyte;

}  // namespace

StagingFile::StagingFile() {
  os::grow_memory_file(file_, StagingHeader::size);
  mapping_ = os::Mapping(file_, 0, StagingHeader::size);
  header().agent = ::getpid();
}

/// If anything fails, the process gets the rest of the memory as it writes.
void StagingFile::reserve(Bytes size) {
  const Bytes end = StagingHeader::size + size + size / pages_per_block + page;
  Bytes done = std::min(end, huge_page);
  if (!try_to_fill(StagingHeader::size, done)) {
    return;
  }
  // Huge pages take a fifth of the time to get and to free, and a third to write to.
  for (; done + huge_page <= end && try_to_add_huge_page(done); done += huge_page) {
    end_of_huge_pages_ = done + huge_page;
  }
  try_to_fill(done, end);
}

/// `fallocate` would leave the pages untouched, and a virtual machine gets them only at their first use.
bool StagingFile::try_to_fill(Bytes start, Bytes end) const {
  const std::vector<std::byte> zeros(64 * kibibyte);
  while (start < end && ::pwrite(file_.get(), zeros.data(), zeros.size(), static_cast<off_t>(start)) >= 0) {
    start += zeros.size();
  }
  return start >= end;
}

/// Most hosts give memory files no huge pages on their own. From Linux 6.1 on, a range that has any page can
/// be collapsed into one.
bool StagingFile::try_to_add_huge_page(Bytes offset) const {
  if (::pwrite(file_.get(), "", 1, static_cast<off_t>(offset + huge_page - 1)) != 1) {
    return false;
  }
  const os::Mapping range(file_, offset, huge_page, huge_page);
  return ::madvise(range.data(), huge_page, os::new_call::advice_to_collapse) == 0;
}

Bytes StagingFile::start_of_page(Bytes offset) const {
  return offset - offset % (offset >= huge_page && offset < end_of_huge_pages_ ? huge_page : os::page_size());
}

void StagingFile::await_more() const {
  if (const std::uint32_t seen = header().produced; seen == header().consumed && header().tables_size == 0) {
    os::futex_wait(header().produced, seen, ~0U, os::now() + 5 * os::millisecond);
  }
}

bool StagingFile::try_to_take_block(FunctionRef<void(const StagedBlock&, std::byte*)> take) const {
  if (header().produced == header().consumed) {
    return false;
  }
  const Bytes offset = header().offset_of_block(header().consumed);
  StagedBlock block;
  read_fully(file_, offset, std::as_writable_bytes(std::span(&block, 1)), StagingHeader::label);
  const Bytes end = offset + (1 + block.changed.count()) * page;
  const Bytes first = start_of_page(offset);
  if (end > offset + page) {
    const os::Mapping pages(file_, first, end - first);
    take(block, pages.data() + (offset + page - first));
  } else {
    take(block, nullptr);
  }
  // The block's memory is freed only if the process has finished without wrapping around the ring. Otherwise
  // it may need that memory again, and may have later blocks in the same page.
  const bool is_finished_without_wrap =
      header().tables_size != 0 && header().produced <= header().ring_pages();
  if (is_finished_without_wrap && start_of_page(end) > first) {
    os::empty_memory_file(file_, first, start_of_page(end) - first);
  }
  header().consumed += static_cast<std::uint32_t>((end - offset) / page);
  os::futex_wake(header().consumed, ~0U);
  return true;
}

std::optional<Tables> StagingFile::take_tables() const {
  if (header().tables_size == 0 || header().produced != header().consumed) {
    return std::nullopt;
  }
  std::uint64_t offset = header().offset_of_tables();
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
