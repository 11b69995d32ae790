#include "mpi/file/sieve.hpp"

#include <cstring>

#include "datatype/strided_copy.hpp"

namespace ductile::mpi::io {
namespace {

/// Small enough to stay in the cache between the system call and the copy.
constexpr Displacement widest_batch = 256 * kibibyte;
constexpr std::size_t most_pieces = 8192;

bool is_dense(const datatype::StridedBlocks& runs) {
  const auto size = static_cast<Displacement>(runs.size);
  const Displacement pitch = runs.count > 1 ? runs.stride : size;
  return pitch >= size && pitch <= static_cast<Displacement>(dense_pitch);
}

/// Whether `next` starts where `run` ends, both in the file and in memory.
bool continues(const FileRun& run, const FileRun& next) {
  return next.offset == run.offset + std::ssize(run.bytes) &&
         next.bytes.data() == run.bytes.data() + run.bytes.size();
}

}  // namespace

std::byte* ScratchMemory::reserve(Bytes size, Bytes kept) {
  if (size > capacity_) {
    auto larger = std::make_unique_for_overwrite<std::byte[]>(size);
    std::copy_n(bytes_.get(), kept, larger.get());
    bytes_ = std::move(larger);
    capacity_ = size;
  }
  return bytes_.get();
}

void Sieve::add(datatype::StridedBlocks runs, std::byte* memory) {
  if (!may_span_gaps_ || !is_dense(runs)) {
    flush_batch();
    for (Count index = 0; index < runs.count && !has_met_end_; ++index, memory += runs.size) {
      const Displacement offset = runs.offset + index * runs.stride;
      direction_ == Direction::write ? add_exact_write({offset, {memory, runs.size}})
                                     : move_run(offset, {memory, runs.size});
    }
    return;
  }
  flush_exact_writes();
  while (runs.count > 0 && !has_met_end_) {
    if (batch_.empty()) {
      spanned_ = {runs.offset, runs.offset};
    }
    if (!has_room_for(runs.offset, runs.size)) {
      flush_batch();
      continue;
    }
    const Displacement first_end = runs.offset + static_cast<Displacement>(runs.size);
    datatype::StridedBlocks taken = runs;
    if (runs.count > 1) {
      taken.count = std::min(runs.count, (spanned_.begin + widest_batch - first_end) / runs.stride + 1);
    }
    batch_.push_back({taken, memory});
    spanned_.end = first_end + (taken.count - 1) * runs.stride;
    memory += taken.total_size();
    runs.offset += taken.count * runs.stride;
    runs.count -= taken.count;
  }
}

bool Sieve::has_room_for(Displacement offset, Bytes size) const {
  return offset >= spanned_.end && offset - spanned_.end <= static_cast<Displacement>(dense_pitch) &&
         offset + static_cast<Displacement>(size) - spanned_.begin <= widest_batch &&
         batch_.size() < most_pieces;
}

void Sieve::flush() {
  flush_exact_writes();
  flush_batch();
}

void Sieve::add_exact_write(FileRun run) {
  if (!exact_writes_.empty() && continues(exact_writes_.back(), run)) {
    std::span<const std::byte>& bytes = exact_writes_.back().bytes;
    bytes = {bytes.data(), bytes.size() + run.bytes.size()};
    return;
  }
  if (exact_writes_.size() == most_pieces) {
    flush_exact_writes();
  }
  exact_writes_.push_back(run);
}

void Sieve::flush_exact_writes() {
  if (exact_writes_.empty()) {
    return;
  }
  storage_.write(exact_writes_);
  for (const FileRun& run : exact_writes_) {
    moved_ += run.bytes.size();
  }
  exact_writes_.clear();
}

void Sieve::flush_batch() {
  if (batch_.size() == 1 && batch_.front().runs.count == 1) {
    move_run(spanned_.begin, {batch_.front().memory, spanned_.size()});
  } else if (!batch_.empty()) {
    direction_ == Direction::write ? write_batch() : read_batch();
  }
  batch_.clear();
}

void Sieve::move_run(Displacement offset, std::span<std::byte> memory) {
  Bytes size = memory.size();
  if (direction_ == Direction::write) {
    storage_.write(offset, memory);
  } else {
    size = storage_.read(offset, memory);
  }
  moved_ += size;
  has_met_end_ = size < memory.size();
}

void Sieve::write_batch() {
  const std::span image(image_.reserve(spanned_.size()), spanned_.size());
  const Bytes existing = storage_.read(spanned_.begin, image);
  std::memset(image.data() + existing, 0, image.size() - existing);
  for (const auto& [runs, memory] : batch_) {
    datatype::copy_strided(&image[runs.offset - spanned_.begin], runs.stride, memory,
                           static_cast<Displacement>(runs.size), runs.size, runs.count);
    moved_ += runs.total_size();
  }
  storage_.write(spanned_.begin, image);
}

void Sieve::read_batch() {
  const std::span image(image_.reserve(spanned_.size()), spanned_.size());
  const auto existing = static_cast<Displacement>(storage_.read(spanned_.begin, image));
  for (const auto& [runs, memory] : batch_) {
    const auto size = static_cast<Displacement>(runs.size);
    const Displacement first = runs.offset - spanned_.begin;
    const Displacement pitch = runs.count > 1 ? runs.stride : size;
    const Count whole =
        first + size > existing ? 0 : std::min(runs.count, (existing - first - size) / pitch + 1);
    datatype::copy_strided(memory, size, &image[first], pitch, runs.size, whole);
    moved_ += static_cast<Bytes>(whole * size);
    if (whole < runs.count) {
      const Displacement cut_run = std::min(first + whole * pitch, existing);
      std::copy(image.data() + cut_run, image.data() + existing, memory + whole * size);
      moved_ += static_cast<Bytes>(existing - cut_run);
      has_met_end_ = true;
      return;
    }
  }
}

}  // namespace ductile::mpi::io
