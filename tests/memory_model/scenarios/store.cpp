// A reader copies from a segment while the segment is lent to the next writer.

#include "checker/scenario.hpp"
#include "store/segment_mapping.hpp"

namespace ductile::memory_model {
namespace {

struct Relending {
  using Value = std::array<std::uint64_t, 3>;
  static constexpr Bytes size = 2 * store::SegmentMapping::header_size;

  static control::Piece piece_of(control::Lease lease) {
    return {.size = sizeof(Value), .lease = lease, .position = store::SegmentMapping::header_size};
  }

  static os::Descriptor create_file() {
    os::Descriptor file = os::create_memory_file("segment");
    os::grow_memory_file(file, size);
    return file;
  }

  Relending() {
    // A SegmentMapping does not show its address, but its mapping is its only member.
    static_assert(sizeof segment == sizeof(os::Mapping));
    const std::byte* start = reinterpret_cast<const os::Mapping&>(segment).data();
    allow_races({start + store::SegmentMapping::header_size, sizeof(Value)});
    write(control::Lease{1}, {1, 2, 3});
  }

  void write(control::Lease lease, const Value& value) {
    segment.begin(lease);
    segment.write(piece_of(lease), std::as_bytes(std::span(value)).data());
  }

  void overwrite() { write(control::Lease{2}, {4, 5, 6}); }

  void read() {
    Value value{};
    const bool is_read = segment.try_read(piece_of(control::Lease{1}), reinterpret_cast<std::byte*>(&value));
    expect(!is_read || value == Value{1, 2, 3}, "the reader accepts another lease's bytes");
  }

  store::SegmentMapping segment{create_file(), size};
};

const bool relending = add_scenario<Relending>("store.relending", {&Relending::overwrite, &Relending::read},
                                               {{"segment_mapping.cpp", "atomic_thread_fence"}});

}  // namespace
}  // namespace ductile::memory_model
