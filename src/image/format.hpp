#pragma once

// The file that holds one process. docs/internals/formats.md describes it:
//
//   header, padded to a page | the pages of each block | regions | objects | files | blocks | text |
//   descriptions
//
// It holds only what a restart must know before the process runs. Threads, descriptors and signals are in the
// process's own memory, and the library that saved them brings them back.

#include <array>
#include <bit>
#include <cstdint>

namespace ductile::image {

inline constexpr std::array<char, 8> magic{'D', 'U', 'C', 'T', 'I', 'M', 'G', '\n'};
inline constexpr std::uint32_t format_version = 2;

inline constexpr std::uint64_t page = 4096;
inline constexpr std::uint32_t pages_per_block = 512;
inline constexpr std::uint64_t block_span = page * pages_per_block;

/// The addresses in which the restorer works. Linux puts nothing there of its own accord.
inline constexpr std::uint64_t restorer_start = 0x4444'0000'0000;
inline constexpr std::uint64_t restorer_end = 0x4454'0000'0000;
inline constexpr std::uint64_t end_of_addresses = 0x7fff'ffff'f000;

/// Where a string starts in the text. It ends with a zero byte.
enum class Text : std::uint32_t {};

struct Processor {
  /// As in an ELF header.
  std::uint32_t architecture = 0;
  /// The size and the parts of the register state in a signal frame.
  std::uint32_t state_size = 0;
  std::uint64_t state_parts = 0;
  std::array<std::uint32_t, 8> features{};
};

/// The vDSO, or pages that it reads. The offset is from the vDSO's start.
struct KernelMapping {
  std::int64_t offset = 0;
  std::uint64_t size = 0;

  bool operator==(const KernelMapping&) const = default;
};

/// What a process has come to rely on in its host.
struct Machine {
  Processor processor;
  std::uint64_t vdso_checksum = 0;
  /// Those that are not needed have size 0.
  std::array<KernelMapping, 4> kernel_mappings{};
  std::array<char, 72> kernel_release{};
};

struct Header {
  std::array<char, 8> magic = image::magic;
  std::uint32_t version = format_version;
  std::uint32_t text_size = 0;
  /// Of the header's page with this field 0, and then of each table with the checksum so far as the seed.
  /// The table of descriptions counts only if it has any.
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
  Machine machine;
  std::uint32_t description_count = 0;
  std::uint32_t unused = 0;
};

/// A range of the address space.
struct Region {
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
  /// Within the object or file, whose index is `source`.
  std::uint64_t offset = 0;
  std::uint32_t source = 0;
  Backing backing = Backing::none;
  /// As for mmap.
  std::uint8_t protection = 0;
  std::uint16_t traits = 0;
};

/// A file whose contents are in the checkpoint: a library, a memory file, named shared memory, or one that
/// has lost its name. The images of a checkpoint name it alike, and each of its blocks is in one of them.
struct Object {
  enum Trait : std::uint16_t {
    /// Else it was only seen mapped, and `size` is as far as the mappings reach.
    has_exact_size = 1,
    /// It returns in the directory that it was in, and not in memory.
    is_on_disk = 2,
    /// It is a file in /dev/shm, and returns under its name.
    is_named = 4,
    /// The process can write to it. This is noted only if it is named.
    is_written = 8,
  };

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  Text name{};
  std::uint16_t traits = 0;
  /// Its permissions, if it is named.
  std::uint16_t mode = 0;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// Adds what another sighting of the same object has shown.
inline void merge(Object& known, const Object& seen) {
  if ((known.traits & Object::has_exact_size) == 0) {
    const bool is_better = (seen.traits & Object::has_exact_size) != 0 || seen.size > known.size;
    known.size = is_better ? seen.size : known.size;
    known.traits |= seen.traits;
  }
  known.traits |= seen.traits & (Object::is_named | Object::is_written);
  known.mode |= seen.mode;
}

/// How a process uses a file. Of several uses, the one that comes last here counts.
enum class Access : std::uint32_t {
  read,
  /// Open with O_APPEND.
  append,
  /// Open for writing, with the offset at the file's end, and not mapped for writing.
  extend,
  write,
};

/// A file or directory that the process needs to find under its name, as it was once the process's own writes
/// had been synced.
struct File {
  std::uint64_t size = 0;
  /// In nanoseconds since 1970. It is 0 for all but regular files, and in an image of format 1.
  std::int64_t modified = 0;
  /// It is 0 in an image of format 1.
  std::uint64_t inode = 0;
  Text path{};
  Access access = Access::read;
  /// If it is not 0, `locks` is as in a Description.
  std::uint32_t is_locked = 0;
  Text locks{};
};

/// An open file description that the process has inherited from its launcher. The launcher opens it again,
/// once for all of a host's processes that shared it.
struct Description {
  static constexpr std::uint32_t no_object = 0xffff'ffff;

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;
  /// The launcher's descriptor, which tells two descriptions of one file apart.
  std::int32_t number = 0;
  /// As F_GETFL gives them.
  std::int32_t flags = 0;
  Text path{};
  /// The lines about locks in its file in /proc/PID/fdinfo.
  Text locks{};
  /// The object that holds the file's contents, if one does.
  std::uint32_t object = no_object;
  /// If 0, it has been neither read nor written, and a restart can do without it.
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

/// Those of 512 consecutive pages that hold anything but zeros.
struct Block {
  /// An address, or an offset in the object.
  std::uint64_t start = 0;
  std::uint64_t checksum = 0;
  /// An object's index, or `address_space`.
  std::uint32_t owner = address_space;
  std::uint32_t unused = 0;
  PageSet pages;
};

static_assert(sizeof(Header) == 272 && sizeof(Region) == 32 && sizeof(Object) == 32 && sizeof(File) == 40 &&
              sizeof(Block) == 88 && sizeof(Description) == 48);

}  // namespace ductile::image
