#include "image/hooks/redirection.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "image/cpu/cpu.hpp"
#include "os/page_size.hpp"

namespace ductile::image {
namespace {

Elf64_Addr page_of(Elf64_Addr address) {
  return address - address % os::page_size();
}

/// Maps the address of each redirected function to that of its replacement.
class Replacements {
 public:
  void add(void* original, void* replacement) {
    const std::pair entry(reinterpret_cast<Elf64_Addr>(original), reinterpret_cast<Elf64_Addr>(replacement));
    replacements_.insert(std::ranges::upper_bound(replacements_, entry), entry);
  }

  /// 0 if the function is not redirected.
  Elf64_Addr replacement_of(Elf64_Addr original) const {
    const auto found = std::ranges::lower_bound(replacements_, std::pair(original, Elf64_Addr{0}));
    return found != replacements_.end() && found->first == original ? found->second : 0;
  }

  /// Of the objects that export the functions. Before glibc 2.34, the C library is several.
  std::vector<Elf64_Addr> bases;

 private:
  std::vector<std::pair<Elf64_Addr, Elf64_Addr>> replacements_;
};

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& information)
      : base_(information.dlpi_addr), segments_(information.dlpi_phdr, information.dlpi_phnum) {}

  void rebind(const Replacements& replacements) const {
    const std::span data(table<const Elf64_Rela>(DT_RELA), value_of(DT_RELASZ) / sizeof(Elf64_Rela));
    const std::span calls(table<const Elf64_Rela>(DT_JMPREL), value_of(DT_PLTRELSZ) / sizeof(Elf64_Rela));
    std::vector<Change> changes;
    // Skip the first DT_RELACOUNT relocations. They name no symbol, and are nearly all that an object has.
    for (const auto relocations : {data.subspan(std::min(data.size(), value_of(DT_RELACOUNT))), calls}) {
      for (const Elf64_Rela& relocation : relocations) {
        auto* slot = reinterpret_cast<Elf64_Addr*>(base_ + relocation.r_offset);
        if (const Elf64_Addr replacement =
                cpu::binds_function(relocation) ? replacements.replacement_of(*slot) : 0) {
          changes.emplace_back(slot, replacement);
        }
      }
    }
    apply(std::move(changes));
  }

  void rewrite_symbols(const Replacements& replacements) const {
    std::vector<Change> changes;
    for (Elf64_Sym& symbol : std::span(table<Elf64_Sym>(DT_SYMTAB), count_symbols())) {
      const bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
      if (const Elf64_Addr replacement =
              is_function ? replacements.replacement_of(base_ + symbol.st_value) : 0) {
        changes.emplace_back(&symbol.st_value, replacement - base_);
      }
    }
    apply(std::move(changes));
  }

 private:
  using Change = std::pair<Elf64_Addr*, Elf64_Addr>;

  Elf64_Xword value_of(Elf64_Sxword tag) const {
    const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) {
      return 0;
    }
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) {
      ++entry;
    }
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  template <class Entry>
  Entry* table(Elf64_Sxword tag) const {
    // The loader adds the base to these addresses only if the dynamic section is writable.
    const Elf64_Addr address = value_of(tag);
    return reinterpret_cast<Entry*>(address != 0 && address < base_ ? address + base_ : address);
  }

  /// ELF does not store the number of dynamic symbols. The last chain of the GNU hash table ends at the last
  /// symbol.
  std::size_t count_symbols() const {
    const auto* hash = table<const std::uint32_t>(DT_GNU_HASH);
    if (hash == nullptr) {
      return 0;
    }
    const std::span buckets(hash + 4 + std::size_t{2} * hash[2], hash[0]);
    const std::uint32_t* chains = buckets.data() + buckets.size();
    std::size_t last = std::ranges::max(buckets);
    while ((chains[last - hash[1]] & 1) == 0) {
      ++last;
    }
    return last + 1;
  }

  int protection_of(Elf64_Addr address) const {
    int protection = PROT_READ;
    bool is_sealed = false;
    for (const Elf64_Phdr& segment : segments_) {
      const Elf64_Addr start = base_ + segment.p_vaddr;
      const Elf64_Addr end = start + segment.p_memsz;
      if (segment.p_type == PT_LOAD && address >= start && address < end) {
        protection |= ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                      ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
      }
      is_sealed |= segment.p_type == PT_GNU_RELRO && address >= page_of(start) && address < page_of(end);
    }
    return is_sealed ? PROT_READ : protection;
  }

  void apply(std::vector<Change> changes) const {
    std::ranges::sort(changes);
    const auto address_of = [](const Change& change) { return reinterpret_cast<Elf64_Addr>(change.first); };
    for (auto first = changes.begin(); first != changes.end();) {
      const int protection = protection_of(address_of(*first));
      const auto end = std::find_if(first, changes.end(), [&](const Change& change) {
        return protection_of(address_of(change)) != protection;
      });
      const Elf64_Addr start = page_of(address_of(*first));
      const auto protect = [&](int wanted) {
        return (protection & PROT_WRITE) != 0 ||
               ::mprotect(reinterpret_cast<void*>(start), address_of(end[-1]) + 1 - start, wanted) == 0;
      };
      if (protect(protection | PROT_WRITE)) {
        std::for_each(first, end,
                      [](const Change& change) { std::atomic_ref(*change.first) = change.second; });
        protect(protection);
      }
      first = end;
    }
  }

  Elf64_Addr base_;
  std::span<const Elf64_Phdr> segments_;
};

int redirect_in_object(dl_phdr_info* information, std::size_t /*size*/, void* context) {
  const Replacements& replacements = *static_cast<const Replacements*>(context);
  if (std::ranges::count(replacements.bases, information->dlpi_addr) != 0) {
    LoadedObject(*information).rewrite_symbols(replacements);
  } else {
    LoadedObject(*information).rebind(replacements);
  }
  return 0;
}

/// Calls back with the handle of each part of the C library. Where two have a function, that of the later is
/// the whole one.
void find_c_library(Replacements& replacements, auto take) {
  for (const char* name : {LIBC_SO, LIBRT_SO, LIBPTHREAD_SO}) {
    void* library = ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (const link_map* map = nullptr; library != nullptr && ::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
      replacements.bases.push_back(map->l_addr);
      take(library);
    }
  }
  ::dlerror();
}

}  // namespace

void redirect(std::span<const Redirection> redirections) {
  Replacements replacements;
  find_c_library(replacements, [&](void* library) {
    for (const Redirection& wanted : redirections) {
      if (void* function = wanted.version != nullptr ? ::dlvsym(library, wanted.name, wanted.version)
                                                     : ::dlsym(library, wanted.name)) {
        *wanted.original = function;
        replacements.add(function, wanted.replacement);
      }
    }
  });
  ::dl_iterate_phdr(redirect_in_object, &replacements);
}

void redirect_own(std::span<const std::pair<void*, void*>> functions) {
  Replacements replacements;
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&redirect_own), &own);
  replacements.bases = {reinterpret_cast<Elf64_Addr>(own.dli_fbase)};
  for (const auto& [function, replacement] : functions) {
    replacements.add(function, replacement);
  }
  ::dl_iterate_phdr(redirect_in_object, &replacements);
}

void withdraw(std::span<const Redirection> redirections) {
  Replacements replacements;
  find_c_library(replacements, [](void* /*library*/) {});
  for (const Redirection& wanted : redirections) {
    if (*wanted.original != nullptr) {
      replacements.add(wanted.replacement, *wanted.original);
    }
  }
  ::dl_iterate_phdr(redirect_in_object, &replacements);
}

}  // namespace ductile::image
