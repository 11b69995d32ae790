#pragma once

#include <bit>
#include <cstring>
#include <vector>

#include "mpi/file/file.hpp"
#include "mpi/file/sieve.hpp"

namespace ductile::mpi::io {

/// Runs of a stripe as they travel between ranks: `count` of `size` bytes, `stride` apart.
struct StripeRuns {
  std::uint32_t offset;
  std::uint32_t size;
  std::uint32_t count;
  std::uint32_t stride;

  std::uint32_t end() const { return offset + (count - 1) * stride + size; }
};

/// The image of one stripe of the file, into which the ranks' data is received or from which it is sent.
class Aggregator {
 public:
  /// Begins a stripe at that offset of the file, of which the ranks want these runs. Each rank's ascend.
  void begin(Displacement offset, std::span<const StripeRuns> all_runs) {
    offset_ = offset;
    runs_ = all_runs;
    used_ = {all_runs.front().offset, 0};
    for (const StripeRuns& runs : all_runs) {
      used_.begin = std::min<Displacement>(used_.begin, runs.offset);
      used_.end = std::max<Displacement>(used_.end, runs.end());
    }
    image_.reserve(static_cast<Bytes>(used_.end));
  }

  /// The layout of one rank's runs, from `image` on.
  static datatype::LayoutRef layout_of(std::span<const StripeRuns> runs) {
    datatype::PatternJoiner joiner;
    for (const StripeRuns& next : runs) {
      datatype::Pattern pattern = datatype::repeated(datatype::run_of(next.size), next.count, next.stride);
      pattern.offset = next.offset;
      joiner.append(std::move(pattern));
    }
    datatype::TypeMap map{.bounds = {.data = datatype::Span{runs.front().offset, runs.back().end()}},
                          .pattern = std::move(joiner).finish(),
                          .element_type = datatype::ElementType::byte};
    map.signature = {.count = static_cast<Count>(map.pattern.size()), .type = datatype::ElementType::byte};
    return make_ref<const datatype::Layout>(std::move(map));
  }

  std::byte* image() const { return image_.data(); }

  /// The caller of these holds no Access.
  void read(File& file) const {
    file.refresh_for_reading();
    const std::span wanted(image() + used_.begin, used_.size());
    // The ranks ask only for bytes that the file had. A read is short only if somebody has cut it since.
    std::ranges::fill(wanted.subspan(file.storage.read(offset_ + used_.begin, wanted)), std::byte{0});
  }

  void write(File& file) {
    const Bytes unit = mark_covered();
    const std::byte* marks = covered_.data();
    const Bytes units = static_cast<Bytes>(used_.end) / unit;
    const auto find = [&](int mark, Bytes from) {
      const auto* found = static_cast<const std::byte*>(std::memchr(marks + from, mark, units - from));
      return found != nullptr ? static_cast<Bytes>(found - marks) : units;
    };
    const auto write_covered = [&] {
      Sieve sieve(file.storage, Direction::write, file.sieves_writes());
      for (Bytes begin = find(1, 0); begin < units;) {
        const Bytes end = find(0, begin);
        sieve.add({.offset = offset_ + static_cast<Displacement>(begin * unit),
                   .count = 1,
                   .size = (end - begin) * unit},
                  image() + begin * unit);
        begin = find(1, end);
      }
      sieve.flush();
    };
    if (file.locks_writes()) {
      file.while_locked({offset_ + used_.begin, offset_ + used_.end}, Direction::write, write_covered);
    } else {
      write_covered();
    }
  }

 private:
  /// Sets a byte of `covered_` for each unit that some rank has written, and returns the unit's size.
  // Adding up the ranks' sizes would not do: an overlap would hide a gap.
  Bytes mark_covered() {
    std::uint32_t all_bits = 0;
    for (const StripeRuns& runs : runs_) {
      all_bits |= runs.offset | runs.size | runs.stride;
    }
    const int shift = std::countr_zero(all_bits);
    const Bytes units = static_cast<Bytes>(used_.end) >> shift;
    std::byte* marks = covered_.reserve(units);
    std::memset(marks, 0, units);
    for (const StripeRuns runs : runs_) {
      const Bytes length = runs.size >> shift;
      const Bytes pitch = runs.stride >> shift;
      std::byte* first = marks + (runs.offset >> shift);
      for (Bytes index = 0; index < runs.count; ++index) {
        length == 1 ? void(first[index * pitch] = std::byte{1})
                    : void(std::memset(first + index * pitch, 1, length));
      }
    }
    return Bytes{1} << shift;
  }

  Displacement offset_ = 0;
  std::span<const StripeRuns> runs_;
  /// The part of the stripe that has any run.
  Extent used_;
  ScratchMemory image_;
  ScratchMemory covered_;
};

}  // namespace ductile::mpi::io
