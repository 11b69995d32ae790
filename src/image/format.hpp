#pragma once

// An image is the file that holds one saved process. docs/internals/formats.md describes it:
//
//   header, padded to a page | pages | regions | objects | files | blocks | text | descriptions
//
// The tables hold only what a restart must know before the process runs. Threads, descriptors and signals are
// noted in the process's own memory, and the library that saved them restores them.

#include <array>
#include <bit>
#include <cstdint>

namespace ductile::image {

inline constexpr std::array<char, 8> magic{'D', 'U', 'C', 'T', 'I', 'M', 'G', '\n'};
inline constexpr std::uint32_t format_version = 2;

/// An image's unit, whatever the size of the kernel's pages.
inline constexpr std::uint64_t page = 4096;
inline constexpr std::uint32_t pages_per_block = 512;
inline constexpr std::uint64_t block_span = page * pages_per_block;

/// The addresses in which the restorer works. Linux puts nothing there of its own accord.
inline constexpr std::uint64_t restorer_start = 0x4444'0000'0000;
inline constexpr std::uint64_t restorer_end = 0x4454'0000'0000;
#if defined(__x86_64__)
inline constexpr std::uint64_t end_of_addresses = 0x7fff'ffff'f000;
#else
inline constexpr std::uint64_t end_of_addresses = std::uint64_t{1} << 48;
#endif

/// Where a string starts in the image's text table. The string ends with a zero byte.
enum class TextOffset : std::uint32_t {};

struct CpuInfo {
  /// As in an ELF header.
  std::uint32_t architecture = 0;
  /// On x86-64, the size and the parts of the register state in a signal frame. On aarch64, the lengths of
  /// the vectors of SVE and of SME.
  std::uint32_t state_size = 0;
  std::uint64_t state_parts = 0;
  std::array<std::uint32_t, 8> features{};
};

/// What the processor has for a whole process, and an exec resets.
struct ProcessRegisters {
  /// On x86-64, the parts of the register state that the process may use.
  std::uint64_t permitted_parts = 0;
  /// On aarch64, the keys of pointer authentication.
  std::array<std::uint64_t, 8> address_keys{};
  std::array<std::uint64_t, 2> generic_key{};
};

/// A mapping of the vDSO, or of the kernel's data that the vDSO reads. The offset is from the vDSO's start.
struct KernelMapping {
  std::int64_t offset = 0;
  std::uint64_t size = 0;

  bool operator==(const KernelMapping&) const = default;
};

/// The properties of its host that a running process depends on.
struct MachineInfo {
  CpuInfo processor;
  std::uint64_t vdso_checksum = 0;
  /// Unused entries have size 0.
  std::array<KernelMapping, 4> kernel_mappings{};
  std::array<char, 72> kernel_release{};
};

struct ImageHeader {
  std::array<char, 8> magic = image::magic;
  std::uint32_t version = format_version;
  std::uint32_t text_size = 0;
  /// Covers the header's page, with this field 0, and then each table, with the checksum so far as the seed.
  /// An empty table of descriptions is left out.
  std::uint64_t checksum = 0;
  std::uint64_t page_count = 0;
  std::uint32_t region_count = 0;
  std::uint32_t object_count = 0;
  std::uint32_t file_count = 0;
  std::uint32_t block_count = 0;
  /// The function that takes over from the restorer. It is 0 in an image that holds only objects.
  std::uint64_t entry = 0;
  std::uint64_t thread_pointer = 0;
  std::uint64_t vdso = 0;
  MachineInfo machine;
  std::uint32_t description_count = 0;
  std::uint32_t unused = 0;
  ProcessRegisters registers;
};

/// A range of the address space.
struct MemoryRegion {
  enum class Backing : std::uint8_t { none, object, file };
  enum Trait : std::uint16_t {
    shared = 1,
    grows_down = 2,
    unreserved = 4,
    huge_pages = 8,
    no_huge_pages = 16,
    not_dumped = 32,
    not_forked = 64,
    wiped_on_fork = 128,
  };

  std::uint64_t start = 0;
  std::uint64_t size = 0;
  /// The offset within the object or file that backs the region. `source` is its index in the image's table.
  std::uint64_t offset = 0;
  std::uint32_t source = 0;
  Backing backing = Backing::none;
  /// As for mmap.
  std::uint8_t protection = 0;
  std::uint16_t traits = 0;
};

/// A file whose contents are in the checkpoint: a library, a memory file, named shared memory, or an unlinked
/// file. All images of a checkpoint identify it by the same device and inode, and each of its blocks is in
/// only one of them.
struct MemoryObject {
  enum Trait : std::uint16_t {
    /// Without this trait the file was only seen mapped, and `size` is as far as the mappings reach.
    has_exact_size = 1,
    /// The file is restored in the directory that it was in, and not in memory.
    is_on_disk = 2,
    /// The file is in /dev/shm, and is restored under its name.
    is_named = 4,
    /// The process can write to the file. This is noted only together with `is_named`.
    is_written = 8,
  };

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  TextOffset name{};
  std::uint16_t traits = 0;
  /// The permissions of a named object.
  std::uint16_t mode = 0;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// Adds to `known` what another mapping or descriptor of the same object has shown.
inline void merge(MemoryObject& known, const MemoryObject& seen) {
  if ((known.traits & MemoryObject::has_exact_size) == 0) {
    const bool is_better = (seen.traits & MemoryObject::has_exact_size) != 0 || seen.size > known.size;
    known.size = is_better ? seen.size : known.size;
    known.traits |= seen.traits;
  }
  known.traits |= seen.traits & (MemoryObject::is_named | MemoryObject::is_written);
  known.mode |= seen.mode;
}

/// How a process uses a file. If it uses one file in several ways, the last of these enumerators counts.
enum class FileAccess : std::uint32_t {
  read,
  /// Open with O_APPEND.
  append,
  /// Open for writing, with the offset at the file's end, and not mapped for writing.
  extend,
  write,
};

/// A file or directory that a restored process must find under its name. The fields describe it as it was
/// after the process's own writes had been synced.
struct RequiredFile {
  std::uint64_t size = 0;
  /// In nanoseconds since 1970. It is 0 for all but regular files, and in an image of format 1.
  std::int64_t modified = 0;
  /// It is 0 in an image of format 1.
  std::uint64_t inode = 0;
  TextOffset path{};
  FileAccess access = FileAccess::read;
  /// If this is not 0, `locks` has the lines about locks from the file's entry in /proc/PID/fdinfo.
  std::uint32_t is_locked = 0;
  TextOffset locks{};
};

/// An open file description that the process has inherited from its launcher. The launcher opens it again,
/// once for all of a host's processes that shared it.
struct FileDescription {
  static constexpr std::uint32_t no_object = 0xffff'ffff;

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;
  /// The launcher's descriptor, which tells two descriptions of one file apart.
  std::int32_t number = 0;
  /// As F_GETFL gives them.
  std::int32_t flags = 0;
  TextOffset path{};
  /// The lines about locks from the description's entry in /proc/PID/fdinfo.
  TextOffset locks{};
  /// The object that holds the file's contents, if one does.
  std::uint32_t object = no_object;
  /// 0 if the description has been neither read nor written, so that a restart can do without it.
  std::uint32_t is_used = 0;
};

struct PageSet {
  std::array<std::uint64_t, pages_per_block / 64> words{};

  bool has(std::uint64_t index) const { return (words[index / 64] >> index % 64 & 1) != 0; }
  void add(std::uint64_t index) { words[index / 64] |= std::uint64_t{1} << index % 64; }

  std::uint64_t count() const {
    std::uint64_t total = 0;
    for (const std::uint64_t word : words) {
      total += std::popcount(word);
    }
    return total;
  }
};

inline constexpr std::uint32_t address_space = 0xffff'ffff;

/// A span of 512 pages. The image stores only those that hold anything but zeros.
struct PageBlock {
  /// An address, or an offset in the object.
  std::uint64_t start = 0;
  std::uint64_t checksum = 0;
  /// An object's index, or `address_space`.
  std::uint32_t owner = address_space;
  std::uint32_t unused = 0;
  PageSet pages;
};

static_assert(sizeof(ImageHeader) == 360 && sizeof(MemoryRegion) == 32 && sizeof(MemoryObject) == 32 &&
              sizeof(RequiredFile) == 40 && sizeof(PageBlock) == 88 && sizeof(FileDescription) == 48);

}  // namespace ductile::image
