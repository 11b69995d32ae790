#include "mpi/file/payload.hpp"

#include <cstring>

#include "base/checked.hpp"
#include "datatype/external32.hpp"

namespace ductile::mpi::io {
namespace {

/// A batch ends once it has this many bytes in the file. That also keeps its count within an `int`.
constexpr Bytes full_batch = 128 * kibibyte;

}  // namespace

Payload::Payload(const void* address, Count count, const Datatype& type, const Representation& representation)
    : address_(const_cast<void*>(address)),
      type_{type.handle()},
      buffer_(checked_buffer(address, count, type)),
      layout_(&type.layout()),
      representation_(representation),
      size_(buffer_.size()) {
  if (representation.kind != Representation::Kind::native && size_ > 0) {
    sizes_ = stored_sizes(representation, type);
    size_ = static_cast<Bytes>(checked_multiply(count, static_cast<Count>(stored_size(sizes_, type))));
    walk_.emplace(layout_->signature(), count);
  }
}

std::span<std::byte> Payload::take(Bytes size) {
  if (!walk_) {
    const std::span piece = room(size);
    if (!is_direct()) {
      buffer_.read(done_, piece);
    }
    done_ += size;
    return piece;
  }
  keep_rest(std::exchange(given_, size));
  // The last element may reach beyond the piece, and then its rest begins the next one.
  std::byte* piece = staging_.reserve(size + std::ranges::max(sizes_), staged_);
  while (staged_ < size) {
    const Batch batch = next_batch(std::max(size - staged_, sizes_[number(walk_->peek().type)]));
    convert(Direction::write, batch, piece + staged_);
    staged_ += batch.stored_size;
  }
  return {piece, size};
}

std::span<std::byte> Payload::room(Bytes size) {
  return {is_direct() ? buffer_.data() + done_ : staging_.reserve(staged_ + size, staged_) + staged_, size};
}

void Payload::fill(Bytes size) {
  if (!walk_) {
    if (!is_direct()) {
      buffer_.write(done_, {staging_.data(), size});
    }
    done_ += size;
    return;
  }
  staged_ += size;
  Bytes used = 0;
  for (Batch batch = next_batch(staged_); batch.elements > 0; batch = next_batch(staged_ - used)) {
    convert(Direction::read, batch, staging_.data() + used);
    used += batch.stored_size;
  }
  keep_rest(used);
}

void Payload::keep_rest(Bytes used) {
  staged_ -= used;
  if (staged_ > 0) {
    std::memmove(staging_.data(), staging_.data() + used, staged_);
  }
}

Payload::Batch Payload::next_batch(Bytes limit) {
  Batch batch;
  runs_.clear();
  for (datatype::Elements run = walk_->peek(); run.count > 0 && batch.stored_size < full_batch;
       run = walk_->peek()) {
    const Bytes each = sizes_[number(run.type)];
    const Bytes fitting = std::min((limit - batch.stored_size) / each, full_batch / each + 1);
    run.count = std::min(run.count, static_cast<Count>(fitting));
    if (run.count == 0) {
      break;
    }
    walk_->skip(run.count);
    runs_.push_back(run);
    batch.elements += run.count;
    batch.native_size += static_cast<Bytes>(run.count) * datatype::format_of(run.type).size();
    batch.stored_size += static_cast<Bytes>(run.count) * each;
  }
  return batch;
}

void Payload::convert(Direction direction, const Batch& batch, std::byte* stored) {
  const bool is_write = direction == Direction::write;
  const char* verb = is_write ? "write" : "read";
  if (representation_.kind == Representation::Kind::external32) {
    convert_external32(direction, batch, stored);
  } else if (const ConversionFunction& function = is_write ? representation_.write : representation_.read) {
    if (function(address_, type_, batch.elements, stored, elements_done_, representation_.extra_state) !=
        ErrorClass::success) {
      fail(ErrorClass::conversion, "the {} conversion function of \"{}\" returned an error", verb,
           representation_.name);
    }
  } else if (batch.native_size == batch.stored_size) {
    is_write ? buffer_.read(done_, {stored, batch.stored_size})
             : buffer_.write(done_, {stored, batch.stored_size});
  } else {
    fail(ErrorClass::conversion,
         "\"{}\" has no {} conversion function, although its extents are not the native ones",
         representation_.name, verb);
  }
  elements_done_ += batch.elements;
  done_ += batch.native_size;
}

void Payload::convert_external32(Direction direction, const Batch& batch, std::byte* stored) {
  const std::span packed(packed_.reserve(batch.native_size), batch.native_size);
  if (direction == Direction::write) {
    buffer_.read(done_, packed);
  }
  std::byte* native = packed.data();
  for (const datatype::Elements& run : runs_) {
    direction == Direction::write ? datatype::encode_external32(run, native, stored)
                                  : datatype::decode_external32(run, stored, native);
    native += static_cast<Bytes>(run.count) * datatype::format_of(run.type).size();
    stored += static_cast<Bytes>(run.count) * sizes_[number(run.type)];
  }
  if (direction == Direction::read) {
    buffer_.write(done_, packed);
  }
}

}  // namespace ductile::mpi::io
