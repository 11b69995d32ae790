#include "undo/hook/loaded_object.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

namespace ductile::undo::hook {
namespace {

/// The section .eh_frame_hdr, in the one encoding that linkers write. Its offsets count from its own start.
struct UnwindingIndex {
  static constexpr std::uint32_t usual_encoding = 0x3b'03'1b'01;

  struct Entry {
    std::int32_t function;
    std::int32_t description;
  };

  std::span<const Entry> entries() const { return {reinterpret_cast<const Entry*>(this + 1), count}; }

  std::uint32_t encoding;
  std::int32_t frames;
  std::uint32_t count;
};

/// The start of a frame description entry, if it has 32-bit addresses that count from their own place.
struct FrameDescription {
  std::uint32_t length;
  std::uint32_t common_part;
  std::int32_t function;
  std::uint32_t function_size;
};

CodeRange find_function_in(const UnwindingIndex& index, std::uint64_t address) {
  if (index.encoding != UnwindingIndex::usual_encoding) {
    return {};
  }
  const auto base = reinterpret_cast<std::uint64_t>(&index);
  const auto next = std::ranges::partition_point(
      index.entries(), [&](const UnwindingIndex::Entry& entry) { return base + entry.function <= address; });
  if (next == index.entries().begin()) {
    return {};
  }
  const std::uint64_t start = base + next[-1].function;
  const auto& frame = *reinterpret_cast<const FrameDescription*>(base + next[-1].description);
  const bool is_understood = reinterpret_cast<std::uint64_t>(&frame.function) + frame.function == start;
  return is_understood && address - start < frame.function_size
             ? CodeRange{start, start + frame.function_size}
             : CodeRange{};
}

}  // namespace

LoadedObject::LoadedObject(const link_map& object)
    : object_(object),
      file_(system_call(SYS_openat, AT_FDCWD, *object.l_name != '\0' ? object.l_name : "/proc/self/exe",
                        O_RDONLY | O_CLOEXEC)) {
  alignas(Elf64_Ehdr) Head head{};
  if (system_call(SYS_pread64, file_.get(), head.data(), sizeof head, 0) == sizeof head) {
    const std::span<const Elf64_Phdr> in_file = find_segments(head);
    const auto first = std::ranges::find(in_file, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    if (const Head* mapped = first != in_file.end() ? mapped_head(address_of(*first)) : nullptr) {
      is_file_usable_ = std::ranges::mismatch(head, *mapped).in1 == head.end();
      segments_ = find_segments(*mapped);
    }
  }
  if (const Head* mapped = segments_.empty() ? mapped_head(object.l_addr) : nullptr) {
    segments_ = find_segments(*mapped);
  }
}

std::span<const Elf64_Phdr> LoadedObject::find_segments(const Head& head) const {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(head.data());
  if (after(reinterpret_cast<const char*>(head.data()), ELFMAG) == nullptr || header.e_phoff > sizeof head ||
      header.e_phnum > (sizeof head - header.e_phoff) / sizeof(Elf64_Phdr)) {
    return {};
  }
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(head.data() + header.e_phoff), header.e_phnum);
  const bool is_of_object = std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_DYNAMIC &&
           address_of(segment) == reinterpret_cast<std::uint64_t>(object_.l_ld);
  });
  return segments.first(is_of_object ? segments.size() : 0);
}

const LoadedObject::Head* LoadedObject::mapped_head(std::uint64_t address) {
  return address % smallest_page == 0 && os::is_readable(address) ? reinterpret_cast<const Head*>(address)
                                                                  : nullptr;
}

bool LoadedObject::read(const Elf64_Phdr& segment, std::uint64_t offset,
                        std::span<std::uint8_t> bytes) const {
  if (is_file_usable_) {
    return system_call(SYS_pread64, file_.get(), bytes.data(), bytes.size(), segment.p_offset + offset) ==
           std::ssize(bytes);
  }
  std::memcpy(bytes.data(), reinterpret_cast<const void*>(address_of(segment) + offset), bytes.size());
  return true;
}

CodeRange LoadedObject::function_around(std::uint64_t address) const {
  const auto index = std::ranges::find(segments_, Elf64_Word{PT_GNU_EH_FRAME}, &Elf64_Phdr::p_type);
  return index != segments_.end()
             ? find_function_in(*reinterpret_cast<const UnwindingIndex*>(address_of(*index)), address)
             : CodeRange{};
}

}  // namespace ductile::undo::hook
