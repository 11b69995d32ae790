#include "image/restore/planner.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "image/plan.hpp"
#include "image/restore/file_access.hpp"
#include "image/restore/page_reader.hpp"
#include "image/restore/vdso_proxy.hpp"
#include "image/tree_state.hpp"
#include "os/new_kernel_calls.hpp"
#include "os/shared_memory.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// The runs of the address space, in the order of their addresses.
std::vector<PageRun> list_runs(const ImageFile& image) {
  const PageReader reader(image);
  std::vector<PageRun> runs;
  for (std::size_t block = 0; block < image.blocks().size(); ++block) {
    if (image.blocks()[block].owner == address_space) {
      std::ranges::copy(reader.list_runs(block), std::back_inserter(runs));
    }
  }
  std::ranges::sort(runs, {}, &PageRun::position);
  return runs;
}

/// Room for this kernel's vDSO and its data. Earlier restarts may have left theirs there.
std::uint64_t find_room_for_vdso(const ImageFile& image) {
  constexpr std::uint64_t reach = 4 * mebibyte;
  std::uint64_t address = restorer_end + reach;
  for (bool is_taken = true; is_taken; address += is_taken ? reach : 0) {
    is_taken = image.header().vdso - (address - reach) < 2 * reach ||
               std::ranges::any_of(image.regions(), [&](const MemoryRegion& region) {
                 return region.start < address + reach && region.start + region.size > address - reach;
               });
  }
  return address;
}

class Planner {
 public:
  Planner(const ImageFile& image, const RestoredObjects& objects) : image_(image), objects_(objects) {}

  void clear_address_space() {
    // The saved C library has pointers to the vDSO's functions, so it gets its old address back if it is the
    // same. Those functions find the kernel's data at a fixed distance, so all parts move together.
    const std::uint64_t cannot_move = add_text("move the vDSO");
    const auto move_kernel_mappings = [&](std::uint64_t from, std::uint8_t vdso_argument, std::uint64_t to) {
      for (const KernelMapping& part : this_machine().kernel_mappings) {
        if (part.size > 0) {
          steps_.push_back(
              {SYS_mremap,
               {from + part.offset, part.size, part.size, MREMAP_MAYMOVE | MREMAP_FIXED, to + part.offset},
               cannot_move,
               vdso_argument});
        }
      }
    };
    move_kernel_mappings(0, 0, temporary_vdso_address);
    const std::uint64_t cannot_clear = add_text("clear the address space");
    steps_.push_back({SYS_munmap, {0, restorer_start}, cannot_clear});
    steps_.push_back({SYS_munmap, {restorer_end, end_of_addresses - restorer_end}, cannot_clear});
    move_kernel_mappings(temporary_vdso_address, PlannedCall::no_argument, vdso_);
    if (vdso_ != image_.header().vdso) {
      map_vdso_proxy();
    }
  }

  void load_memory() {
    const std::vector<PageRun> runs = list_runs(image_);
    std::vector<const MemoryRegion*> to_protect;
    for (const MemoryRegion& region : image_.regions()) {
      const std::span own(std::ranges::lower_bound(runs, region.start, {}, &PageRun::position),
                          std::ranges::lower_bound(runs, region.start + region.size, {}, &PageRun::position));
      map_region(region, own.empty() ? region.protection : writable);
      populate(region, own);
      if (!own.empty() && region.protection != writable) {
        to_protect.push_back(&region);
      }
    }
    read_pages(runs);
    for (const MemoryRegion* region : to_protect) {
      steps_.push_back({SYS_mprotect, {region->start, region->size, region->protection}, cannot_map_});
    }
  }

  void add_child(const RestorerCommand& command, const TreePlace& place) {
    children_.push_back({add_text(command.words.front()), add_texts(command.words),
                         add_texts(command.environment), place.member, place.parent ? 0U : 1U});
  }

  os::Descriptor finish(const RestoredProcess& process, const os::Descriptor& tree,
                        const RestoreSettings& settings) {
    Handover handover{
        .clock_offset = settings.clock_offset, .holder_pid = ::getpid(), .tree = tree_address, .vdso = vdso_};
    settings.note.copy(handover.note.data(), handover.note.size() - 1);
    std::vector<std::int32_t> descriptors;
    for (const MemoryObject& object : image_.objects()) {
      descriptors.push_back(objects_.file_of(object).get());
    }
    handover.object_descriptors = add_data(std::span(descriptors));
    descriptors = process.descriptions;
    descriptors.resize(image_.descriptions().size(), -1);
    handover.description_descriptors = add_data(std::span(descriptors));
    const RestorePlan plan{.steps = add_data(std::span(steps_)),
                           .step_count = steps_.size(),
                           .entry = image_.header().entry,
                           .thread_pointer = image_.header().thread_pointer,
                           .registers = image_.header().registers,
                           .tree_path = add_text(path_for_others(tree)),
                           .member = process.place.member,
                           .group_leader = process.place.group_leader,
                           .leads_session = process.place.leads_session ? 1U : 0U,
                           .child_count = static_cast<std::uint32_t>(children_.size()),
                           .children = add_data(std::span(children_)),
                           .handover = handover};
    std::memcpy(data_.data(), &plan, sizeof plan);
    os::Descriptor file = os::create_memory_file("ductile-plan");
    write_fully(file, 0, data_, "a restart's plan");
    return file;
  }

 private:
  /// These copy data into the plan, and return the address at which the restorer will see it.
  template <class Item>
  std::uint64_t add_data(std::span<Item> items) {
    const std::size_t offset = round_up(data_.size(), alignof(PlannedCall));
    data_.resize(offset + items.size_bytes());
    std::ranges::copy(std::as_bytes(items), data_.data() + offset);
    return plan_address + offset;
  }

  std::uint64_t add_text(const std::string& text) {
    return add_data(std::span(text.c_str(), text.size() + 1));
  }

  /// As a list of pointers that ends with a null one.
  std::uint64_t add_texts(const std::vector<std::string>& texts) {
    std::vector<std::uint64_t> addresses(texts.size() + 1);
    std::ranges::transform(texts, addresses.begin(),
                           [this](const std::string& text) { return add_text(text); });
    return add_data(std::span(addresses));
  }

  /// The old kernel's data comes back as zeros, which only keep its addresses taken.
  void map_vdso_proxy() {
    const std::uint64_t old = image_.header().vdso;
    for (const KernelMapping& part : image_.header().machine.kernel_mappings) {
      if (part.size > 0) {
        map({.start = old + part.offset, .size = part.size}, part.offset == 0 ? writable : PROT_READ);
      }
    }
    const std::vector<std::byte> proxy = make_vdso_proxy(image_, vdso_);
    steps_.push_back({PlannedCall::copy, {old, add_data(std::span(proxy)), proxy.size()}});
    steps_.push_back({SYS_mprotect, {old, proxy.size(), PROT_READ | PROT_EXEC}, cannot_map_});
  }

  void map_region(const MemoryRegion& region, std::uint64_t protection) {
    if (region.backing == MemoryRegion::Backing::object) {
      const MemoryObject& object = image_.objects()[region.source];
      const bool may_be_written = object.has(MemoryObject::is_named) ? object.has(MemoryObject::is_written)
                                                                     : objects_.path_of(object).empty();
      const int access = (region.traits & MemoryRegion::shared) != 0 && may_be_written ? O_RDWR : O_RDONLY;
      open(path_for_others(objects_.file_of(object)), access, image_.text(object.name));
    } else if (region.backing == MemoryRegion::Backing::file) {
      const RequiredFile& file = image_.files()[region.source];
      open(image_.text(file.path), file.access == FileAccess::write ? O_RDWR : O_RDONLY,
           image_.text(file.path));
    }
    map(region, protection);
    if (region.backing != MemoryRegion::Backing::none) {
      close();
    }
  }

  void open(const std::string& path, int access, const std::string& name) {
    steps_.push_back(
        {SYS_openat,
         {static_cast<std::uint64_t>(AT_FDCWD), add_text(path), static_cast<std::uint64_t>(access)},
         add_text(fmt::format("open '{}'", name))});
  }

  void close() { steps_.push_back({.call = SYS_close, .descriptor_argument = 0}); }
  void map(const MemoryRegion& region, std::uint64_t protection) {
    const auto has = [&](MemoryRegion::Trait trait) { return (region.traits & trait) != 0; };
    const bool is_anonymous = region.backing == MemoryRegion::Backing::none;
    const std::uint64_t flags = MAP_FIXED | (has(MemoryRegion::shared) ? MAP_SHARED : MAP_PRIVATE) |
                                (is_anonymous ? MAP_ANONYMOUS : 0) |
                                (has(MemoryRegion::grows_down) ? MAP_GROWSDOWN : 0) |
                                (has(MemoryRegion::unreserved) ? MAP_NORESERVE : 0);
    steps_.push_back(
        {.call = SYS_mmap,
         .arguments = {region.start, region.size, protection, flags, ~std::uint64_t{0}, region.offset},
         .failure_text = cannot_map_,
         .descriptor_argument = is_anonymous ? PlannedCall::no_argument : std::uint8_t{4}});
    constexpr std::pair<MemoryRegion::Trait, std::uint64_t> advice[] = {
        {MemoryRegion::huge_pages, MADV_HUGEPAGE},
        {MemoryRegion::no_huge_pages, MADV_NOHUGEPAGE},
        {MemoryRegion::not_dumped, MADV_DONTDUMP},
        {MemoryRegion::not_forked, MADV_DONTFORK},
        {MemoryRegion::wiped_on_fork, MADV_WIPEONFORK}};
    for (const auto& [trait, word] : advice) {
      if (has(trait)) {
        steps_.push_back({SYS_madvise, {region.start, region.size, word}});
      }
    }
  }

  void populate(const MemoryRegion& region, std::span<const PageRun> runs) {
    std::uint64_t filled = 0;
    for (const PageRun& run : runs) {
      filled += run.size;
    }
    // Ask for huge pages, since most of a restart's time would go into faulting in small ones. They waste
    // nothing in a region that is nearly full.
    if (filled >= 2 * block_span && filled >= region.size - region.size / 16 &&
        (region.traits & (MemoryRegion::no_huge_pages | MemoryRegion::grows_down)) == 0) {
      steps_.push_back({SYS_madvise, {region.start, region.size, MADV_HUGEPAGE}});
    }
    for (auto run = runs.begin(); run != runs.end();) {
      const std::uint64_t start = run->position - run->position % os::page_size();
      std::uint64_t end = run->position;
      for (; run != runs.end() && run->position == end; ++run) {
        end += run->size;
      }
      steps_.push_back({SYS_madvise, {start, end - start, os::new_call::advice_to_populate}});
    }
  }

  void read_pages(std::vector<PageRun> runs) {
    std::ranges::stable_sort(runs, {}, &PageRun::pack);
    for (auto run = runs.begin(); run != runs.end();) {
      const std::string path = image_.path_of(image_.packs()[run->pack]);
      const std::uint64_t cannot_read = add_text(fmt::format("read '{}'", path));
      open(path, O_RDONLY, path);
      for (const std::uint32_t pack = run->pack; run != runs.end() && run->pack == pack; ++run) {
        steps_.push_back({.call = SYS_pread64,
                          .arguments = {0, run->position, run->size, run->offset},
                          .failure_text = cannot_read,
                          .descriptor_argument = 0});
      }
      close();
    }
  }

  static constexpr std::uint64_t writable = PROT_READ | PROT_WRITE;

  const ImageFile& image_;
  const RestoredObjects& objects_;
  std::vector<PlannedCall> steps_;
  std::vector<std::byte> data_{sizeof(RestorePlan)};
  std::uint64_t cannot_map_ = add_text("map the program's memory");
  std::vector<PlannedChild> children_;
  std::uint64_t vdso_ = have_same_vdso(image_.header().machine, this_machine()) ? image_.header().vdso
                                                                                : find_room_for_vdso(image_);
};

/// Whether executing the file has glibc's loader run the audit module, with no gain of privilege.
bool takes_audit_module(const std::string& path) {
  bool takes_it = false;
  error_of([&] {
    const os::Descriptor file = open_to_read(path);
    Elf64_Ehdr header{};
    read_fully(file, 0, std::as_writable_bytes(std::span(&header, 1)), path);
    std::vector<Elf64_Phdr> segments(header.e_phnum);
    read_fully(file, header.e_phoff, std::as_writable_bytes(std::span(segments)), path);
    const auto interpreter = std::ranges::find(segments, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type);
    std::string loader(interpreter != segments.end() ? std::min<Bytes>(interpreter->p_filesz, PATH_MAX) : 0,
                       '\0');
    read_fully(file, loader.empty() ? 0 : interpreter->p_offset, std::as_writable_bytes(std::span(loader)),
               path);
    struct stat status {};
    takes_it = loader.find("/ld-linux") != std::string::npos && ::access(loader.c_str(), X_OK) == 0 &&
               ::access(path.c_str(), X_OK) == 0 && ::fstat(file.get(), &status) == 0 &&
               (status.st_mode & (S_ISUID | S_ISGID)) == 0 &&
               ::fgetxattr(file.get(), "security.capability", nullptr, 0) < 0;
  });
  return takes_it;
}

/// A debugger takes /proc/PID/exe for the program, and so does the program itself. Only an exec can set that.
RestorerCommand make_command(const ImageFile& image, const RestoredObjects& objects,
                             const os::Descriptor& plan, const RestoreSettings& settings) {
  const std::uint32_t program = image.header().program;
  const std::string path = program != 0 ? objects.path_of(image.objects()[program - 1]) : "";
  if (settings.audit_module.empty() || path.empty() || !takes_audit_module(path)) {
    return {{settings.restorer, path_for_others(plan)}};
  }
  // If the module were not loaded, the loader would list the libraries, and not run the program from its
  // start. The kernel would write to the area of restartable sequences after the restorer has unmapped it.
  return {{path, path_for_others(plan)},
          {"LD_AUDIT=" + settings.audit_module, fmt::format("{}={}", restorer_variable, settings.restorer),
           "LD_TRACE_LOADED_OBJECTS=1", "GLIBC_TUNABLES=glibc.pthread.rseq=0"}};
}

}  // namespace

TreePlan::TreePlan(std::span<const RestoredProcess> processes, const RestoredObjects& objects,
                   const RestoreSettings& settings) {
  const auto is_in_place = [&](const RestoredProcess& process) {
    const auto& [member, parent, group_leader, leads_session] = process.place;
    return member == &process - processes.data() && group_leader < processes.size() &&
           (!parent || parent < member);
  };
  if (processes.size() > largest_tree || !std::ranges::all_of(processes, is_in_place)) {
    fail(ErrorClass::other, "the processes of '{}' form no tree", processes.front().image->path());
  }
  os::Descriptor tree_file = os::create_memory_file("ductile-tree");
  os::grow_memory_file(tree_file, sizeof(TreeState));
  const os::Mapping mapping(tree_file, 0, sizeof(TreeState));
  auto& tree = *reinterpret_cast<TreeState*>(mapping.data());
  tree.count = static_cast<std::uint32_t>(processes.size());
  std::vector<RestorerCommand> commands(processes.size());
  for (std::uint32_t member = tree.count; member-- > 0;) {
    const ImageFile& image = *processes[member].image;
    tree.processes[member].known_pid = image.header().pid;
    Planner planner(image, objects);
    planner.clear_address_space();
    planner.load_memory();
    for (const RestoredProcess& other : processes.subspan(member + 1)) {
      if (other.place.parent.value_or(0) == member) {
        planner.add_child(commands[other.place.member], other.place);
      }
    }
    files_.push_back(planner.finish(processes[member], tree_file, settings));
    commands[member] = make_command(image, objects, files_.back(), settings);
  }
  files_.push_back(std::move(tree_file));
  command_ = commands.front();
}

}  // namespace ductile::image
