#include "datatype/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/checked.hpp"
#include "datatype/number_formats.hpp"

namespace ductile::datatype {
namespace {

static_assert(std::endian::native == std::endian::little);

using External32Chunk = std::array<std::byte, 4 * kibibyte>;

void encode(const ElementFormat& format, const std::byte* native, std::byte* external) {
  std::array<std::byte, sizeof(Float128)> quad;
  if (format.encoding == Encoding::long_double) {
    store(quad.data(), static_cast<Float128>(load<long double>(native)));
    native = quad.data();
  }
  std::reverse_copy(native, native + format.external_part_size, external);
}

void decode(const ElementFormat& format, const std::byte* external, std::byte* native) {
  std::reverse_copy(external, external + format.external_part_size, native);
  const bool is_negative = format.encoding == Encoding::signed_integer && external[0] >= std::byte{0x80};
  std::fill(native + format.external_part_size, native + format.part_size,
            is_negative ? std::byte{0xff} : std::byte{0});
  if (format.encoding == Encoding::long_double) {
    store(native, static_cast<long double>(load<Float128>(native)));
  }
}

/// Calls `convert(elements, native, external_offset)` for as many elements as fit in `staging`, and returns
/// the bytes that they take there.
template <class Convert>
Bytes convert_chunk(ElementWalk& walk, std::span<std::byte> staging, Bytes& external_offset,
                    Convert convert) {
  Bytes used = 0;
  for (Elements run = walk.peek(); run.count > 0; run = walk.peek()) {
    const ElementFormat stored = format_of(run.type);
    run.count = std::min(run.count, static_cast<Count>((staging.size() - used) / stored.size()));
    if (run.count == 0) {
      break;
    }
    convert(run, &staging[used], external_offset);
    walk.skip(run.count);
    used += static_cast<Bytes>(run.count) * stored.size();
    external_offset += static_cast<Bytes>(run.count) * stored.external_size();
  }
  return used;
}

Count elements_in(const Layout& layout, Bytes external_size) {
  return external_size == 0 ? 0 : static_cast<Count>(external_size / external32_size(layout, 1));
}

}  // namespace

Bytes external32_size(const Layout& layout, Count count) {
  return static_cast<Bytes>(checked_multiply(layout.signature().total().external_bytes, count));
}

void encode_external32(Elements elements, const std::byte* packed, std::byte* external) {
  const ElementFormat stored = format_of(elements.type);
  for (Bytes part = 0; part < static_cast<Bytes>(elements.count) * stored.parts; ++part) {
    encode(stored, packed + part * stored.part_size, external + part * stored.external_part_size);
  }
}

void decode_external32(Elements elements, const std::byte* external, std::byte* packed) {
  const ElementFormat stored = format_of(elements.type);
  for (Bytes part = 0; part < static_cast<Bytes>(elements.count) * stored.parts; ++part) {
    decode(stored, external + part * stored.external_part_size, packed + part * stored.part_size);
  }
}

void pack_external32(const Layout& layout, const std::byte* base, std::span<std::byte> external) {
  const Count count = elements_in(layout, external.size());
  const Bytes native_size = static_cast<Bytes>(count) * layout.size();
  const auto convert = [external](Elements run, const std::byte* native, Bytes offset) {
    encode_external32(run, native, &external[offset]);
  };
  ElementWalk walk(layout.signature(), count);
  External32Chunk staging;
  for (Bytes native_offset = 0, external_offset = 0; native_offset < native_size;) {
    const std::span chunk(staging.data(), std::min(staging.size(), native_size - native_offset));
    layout.pack(base, native_offset, chunk);
    native_offset += convert_chunk(walk, chunk, external_offset, convert);
  }
}

void unpack_external32(const Layout& layout, std::byte* base, std::span<const std::byte> external) {
  const auto convert = [external](Elements run, std::byte* native, Bytes offset) {
    decode_external32(run, &external[offset], native);
  };
  ElementWalk walk(layout.signature(), elements_in(layout, external.size()));
  External32Chunk staging;
  for (Bytes native_offset = 0, external_offset = 0; external_offset < external.size();) {
    const Bytes size = convert_chunk(walk, staging, external_offset, convert);
    layout.unpack(base, native_offset, {staging.data(), size});
    native_offset += size;
  }
}

}  // namespace ductile::datatype
