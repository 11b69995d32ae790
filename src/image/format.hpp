#pragma once

// An image is the file that holds one saved process. docs/internals/formats.md describes it:
//
//   header, padded to a page | tables, in the order of ImageTables | page table
//
// The pages are in *packs* beside the image, which later checkpoints share. In format 1 they follow the
// header.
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
  /// On x86-64, the size and the parts of the register state in a signal frame. On aarch64, the lengths that
  /// the vectors of SVE and of SME can have, with a bit for each multiple of 16 bytes.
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

/// Tells the captures of one process from all others.
struct Lineage {
  /// A random number, which the process keeps through its restarts.
  std::uint64_t key = 0;
  /// Counts its captures, also those that were never committed.
  std::uint64_t serial = 0;
};

struct ImageHeader {
  std::array<char, 8> magic = image::magic;
  std::uint32_t version = format_version;
  std::uint32_t text_size = 0;
  /// Covers the header's page, with this field 0, and then each table, with the checksum so far as the seed.
  /// The page table has a checksum of its own, since few readers need it.
  std::uint64_t checksum = 0;
  /// Of all blocks.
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

  // Format 1 ends here.
  std::uint32_t description_count = 0;
  std::uint32_t stored_file_count = 0;
  std::uint32_t pack_count = 0;
  /// The pid by which the process and its relatives know it.
  std::int32_t pid = 0;
  std::uint64_t page_table_checksum = 0;
  Lineage lineage;
  ProcessRegisters registers;
  /// The index of the object that is the process's program, plus 1. It is 0 if that is not known.
  std::uint32_t program = 0;
  /// The bytes of the vDSO, which do not end with a zero byte.
  TextOffset vdso_code{};
  std::uint32_t vdso_size = 0;
  /// Whether the process can go on with more registers than it has had.
  std::uint32_t takes_more_registers = 0;
};

/// A range of the address space. In a private mapping of an object, the pages that the process has written
/// lie over the object's.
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
    /// The contents are a StoredFile, and the object has no blocks.
    is_stored_whole = 16,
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
  known.traits |=
      seen.traits & (MemoryObject::is_named | MemoryObject::is_written | MemoryObject::is_stored_whole);
  known.mode |= seen.mode;
}

/// The 128-bit XXH3 of a whole file.
using Digest = std::array<std::uint64_t, 2>;

/// A mapped file, such as a library, of which a checkpoint directory has one copy.
struct StoredFile {
  std::uint32_t object = 0;
  std::uint32_t unused = 0;
  /// When the original was modified, in nanoseconds since 1970.
  std::int64_t modified = 0;
  Digest digest{};
};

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

/// An open file description that several processes may have. The launcher opens it again, once for all of
/// them.
struct FileDescription {
  static constexpr std::uint32_t no_object = 0xffff'ffff;

  /// All kinds but the first are shared only within the process tree of one rank.
  enum class Kind : std::uint32_t {
    inherited,
    file,
    pipe,
    socket,
    listener,
    event_counter,
    timer,
    event_poll
  };

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  /// For an event counter, its value.
  std::uint64_t offset = 0;
  /// Tells two descriptions of one file apart. It is the launcher's descriptor if that has been inherited,
  /// and otherwise not positive.
  std::int32_t number = 0;
  /// As F_GETFL gives them.
  std::int32_t flags = 0;
  /// For a listener, its address, in which '@' starts an abstract one.
  TextOffset path{};
  /// The lines about locks from the description's entry in /proc/PID/fdinfo.
  TextOffset locks{};
  /// The object that holds the file's contents, if one does.
  std::uint32_t object = no_object;
  /// 0 if the description has been neither read nor written, so that a restart can do without it.
  std::uint32_t is_used = 0;
  Kind kind = Kind::inherited;
  /// The size of a pipe's buffer, the type of a socket, the flags of an event counter, or a timer's clock.
  /// The type is negated if the socket is to get no more bytes.
  std::int32_t parameter = 0;
  /// The inode of a socket's other end, or 0 if that has been closed.
  std::uint64_t peer = 0;
  /// The unread bytes of a pipe or socket.
  TextOffset contents{};
  std::uint32_t contents_size = 0;
};

struct PageSet {
  std::array<std::uint64_t, pages_per_block / 64> words{};

  bool has(std::uint64_t index) const { return (words[index / 64] >> index % 64 & 1) != 0; }
  void add(std::uint64_t index) { words[index / 64] |= std::uint64_t{1} << index % 64; }

  PageSet without(const PageSet& others) const {
    PageSet rest = *this;
    for (std::size_t word = 0; word < words.size(); ++word) {
      rest.words[word] &= ~others.words[word];
    }
    return rest;
  }

  /// Calls back with each page's index, in rising order.
  void for_each(auto take) const {
    for (std::uint64_t word = 0; word < words.size(); ++word) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        take(64 * word + std::countr_zero(bits));
      }
    }
  }

  /// Calls back with each run of consecutive pages: its distance from the block's start, and its size.
  void for_each_run(auto take) const {
    for (std::uint64_t first = 0, end = 0; first < pages_per_block; first = ++end) {
      while (end < pages_per_block && has(end)) {
        ++end;
      }
      if (end > first) {
        take(first * page, (end - first) * page);
      }
    }
  }

  std::uint64_t count() const {
    std::uint64_t total = 0;
    for (const std::uint64_t word : words) {
      total += std::popcount(word);
    }
    return total;
  }
};

inline constexpr std::uint32_t address_space = 0xffff'ffff;

/// A span of up to 512 pages, which crosses no multiple of `block_span`. The image stores only those that
/// hold anything but zeros, or that lie over an object's.
struct PageBlock {
  /// An address, or an offset in the object.
  std::uint64_t start = 0;
  /// Of its pages, in format 1.
  std::uint64_t checksum = 0;
  /// An object's index, or `address_space`.
  std::uint32_t owner = address_space;
  std::uint32_t unused = 0;
  PageSet pages;
};

/// A file of nothing but pages.
struct Pack {
  /// A random number, which is in the file's name.
  std::uint64_t id = 0;
  std::uint64_t page_count = 0;
};

/// An entry of the page table, which has one for each page of each block in turn.
struct StoredPage {
  /// It is never 0, which thus stands for no page.
  std::uint64_t checksum = 0;
  /// An index into the image's packs, and the page's number there.
  std::uint32_t pack = 0;
  std::uint32_t place = 0;
};

/// All of an image but its pages and their table.
template <template <class> class Vector>
struct ImageTables {
  /// Calls back with each table, in the order of the file, and with the header's field for its length.
  void for_each_table(auto take) {
    take(regions, header.region_count);
    take(objects, header.object_count);
    take(files, header.file_count);
    take(blocks, header.block_count);
    take(text, header.text_size);
    take(descriptions, header.description_count);
    take(stored_files, header.stored_file_count);
    take(packs, header.pack_count);
  }

  ImageHeader header;
  Vector<MemoryRegion> regions;
  Vector<MemoryObject> objects;
  Vector<RequiredFile> files;
  Vector<PageBlock> blocks;
  Vector<char> text;
  Vector<FileDescription> descriptions;
  Vector<StoredFile> stored_files;
  Vector<Pack> packs;
};

static_assert(sizeof(ImageHeader) == 408 && sizeof(MemoryRegion) == 32 && sizeof(MemoryObject) == 32 &&
              sizeof(RequiredFile) == 40 && sizeof(PageBlock) == 88 && sizeof(FileDescription) == 72 &&
              sizeof(StoredFile) == 32 && sizeof(StoredPage) == 16);

}  // namespace ductile::image
