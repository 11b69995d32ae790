#include "undo/hook/loaded_object.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

namespace ductile::undo::hook {
namespace {

bool starts_elf_file(std::uint64_t address) {
  constexpr std::uint32_t magic = ELFMAG0 | ELFMAG1 << 8 | ELFMAG2 << 16 | ELFMAG3 << 24;
  return compare_word(address, magic) == 0;
}

/// The section .eh_frame_hdr, in the one encoding that linkers write. Its offsets count from its own start.
struct UnwindingIndex {
  static constexpr std::uint32_t usual_encoding = 0x3b'03'1b'01;

  struct Entry {
    std::int32_t function;
    std::int32_t description;
  };

  std::span<const Entry> entries() const { return {reinterpret_cast<const Entry*>(this + 1), count}; }
  std::uint64_t at(std::int32_t offset) const { return reinterpret_cast<std::uint64_t>(this) + offset; }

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

/// The entries from that of the last function which begins up to the address. None if there is no such
/// function.
std::span<const UnwindingIndex::Entry> entries_from(const UnwindingIndex* index, std::uint64_t address) {
  if (index == nullptr || index->encoding != UnwindingIndex::usual_encoding) {
    return {};
  }
  const auto entries = index->entries();
  const auto next = std::ranges::partition_point(
      entries, [&](const UnwindingIndex::Entry& entry) { return index->at(entry.function) <= address; });
  return next != entries.begin() ? std::span(next - 1, entries.end()) : entries.first(0);
}

const UnwindingIndex* index_of(const LoadedObject& object) {
  const Elf64_Phdr* segment = object.find_segment(PT_GNU_EH_FRAME);
  return reinterpret_cast<const UnwindingIndex*>(segment != nullptr ? object.address_of(*segment) : 0);
}

}  // namespace

LoadedObject::LoadedObject(std::uint64_t head, const char* path)
    : file_(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)) {
  // The headers of the file and of its segments, and usually the build's id.
  using Head = std::array<std::uint8_t, 2048>;
  const auto& mapped = *reinterpret_cast<const Head*>(head);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(head);
  if (!starts_elf_file(head) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > smallest_page) {
    return;
  }
  segments_ = {reinterpret_cast<const Elf64_Phdr*>(head + header.e_phoff), header.e_phnum};
  const Elf64_Phdr* first = find_segment(PT_LOAD);
  const Elf64_Phdr* dynamic = find_segment(PT_DYNAMIC);
  object_.l_name = const_cast<char*>(path);
  object_.l_addr = first != nullptr ? head - (first->p_vaddr - first->p_offset) : 0;
  object_.l_ld = reinterpret_cast<Elf64_Dyn*>(dynamic != nullptr ? address_of(*dynamic) : 0);
  Head in_file{};
  is_file_usable_ =
      system_call(SYS_pread64, file_.get(), in_file.data(), in_file.size(), 0) == sizeof in_file &&
      std::ranges::mismatch(in_file, mapped).in1 == in_file.end();
}

const Elf64_Phdr* LoadedObject::find_segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found != segments_.end() ? &*found : nullptr;
}

Elf64_Phdr LoadedObject::without_constants(const Elf64_Phdr& segment) const {
  Elf64_Ehdr header{};
  if (!is_file_usable_ || system_call(SYS_pread64, file_.get(), &header, sizeof header, 0) != sizeof header) {
    return segment;
  }
  std::uint64_t start = UINT64_MAX;
  std::uint64_t end = 0;
  std::array<Elf64_Shdr, 48> sections;
  for (std::size_t first = 0; first < header.e_shnum; first += sections.size()) {
    const auto part = std::span(sections).first(std::min(sections.size(), header.e_shnum - first));
    if (system_call(SYS_pread64, file_.get(), part.data(), part.size_bytes(),
                    header.e_shoff + first * sizeof(Elf64_Shdr)) != static_cast<long>(part.size_bytes())) {
      return segment;
    }
    for (const Elf64_Shdr& section : part) {
      if ((section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_addr - segment.p_vaddr < segment.p_filesz) {
        start = std::min(start, section.sh_addr - segment.p_vaddr);
        end = std::max(end, section.sh_addr - segment.p_vaddr + section.sh_size);
      }
    }
  }
  Elf64_Phdr code = segment;
  if (start < end) {
    code.p_offset += start;
    code.p_vaddr += start;
    code.p_filesz = std::min(end, segment.p_filesz) - start;
  }
  return code;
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
  const UnwindingIndex* index = index_of(*this);
  const auto entries = entries_from(index, address);
  if (entries.empty()) {
    return {};
  }
  const std::uint64_t start = index->at(entries[0].function);
  const auto& frame = *reinterpret_cast<const FrameDescription*>(index->at(entries[0].description));
  const bool is_understood = reinterpret_cast<std::uint64_t>(&frame.function) + frame.function == start;
  return is_understood && address - start < frame.function_size
             ? CodeRange{start, start + frame.function_size}
             : CodeRange{};
}

CodeRange LoadedObject::stretch_around(std::uint64_t address) const {
  const UnwindingIndex* index = index_of(*this);
  const auto entries = entries_from(index, address);
  if (entries.empty()) {
    return {};
  }
  return {index->at(entries[0].function), entries.size() > 1 ? index->at(entries[1].function) : UINT64_MAX};
}

}  // namespace ductile::undo::hook
