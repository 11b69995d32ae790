#include "abi/mixed_abis.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <vector>

#include "base/abi_names.hpp"

namespace ductile::abi {
namespace {

/// The names of the libraries that an object was linked with.
std::vector<std::string_view> needs_of(const link_map& object) {
  std::vector<ElfW(Addr)> offsets;
  ElfW(Addr) names = 0;
  for (const ElfW(Dyn)* entry = object.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
    if (entry->d_tag == DT_NEEDED) {
      offsets.push_back(entry->d_un.d_val);
    }
  }
  // The loader adds the base only where it can write.
  names += names < object.l_addr ? object.l_addr : 0;
  std::vector<std::string_view> needs(offsets.size());
  std::ranges::transform(offsets, needs.begin(),
                         [&](ElfW(Addr) offset) { return reinterpret_cast<const char*>(names + offset); });
  return needs;
}

const AbiNames* abi_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto* found = std::ranges::find_if(
      abi_names, [&](const AbiNames& abi) { return std::ranges::count(abi.libraries, name) != 0; });
  return !name.empty() && found != abi_names.end() ? found : nullptr;
}

/// Says which of the program's files have brought in the ABI's libraries. It is empty if those are not
/// loaded.
std::string describe_use(const AbiNames& abi) {
  const auto is_of_abi = [&](std::string_view name) { return abi_of(name) == &abi; };
  bool is_loaded = false;
  std::vector<const char*> users;
  for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next) {
    is_loaded |= is_of_abi(object->l_name);
    if (abi_of(object->l_name) == nullptr && std::ranges::any_of(needs_of(*object), is_of_abi)) {
      users.push_back(*object->l_name != '\0' ? object->l_name : program_invocation_name);
    }
  }
  users.resize(std::min<std::size_t>(users.size(), 5));
  return is_loaded
             ? fmt::format("\n  the {} ABI ({}, --abi={}): {}", abi.title, abi.libraries.front(), abi.flag,
                           users.empty() ? "loaded by name" : fmt::to_string(fmt::join(users, ", ")))
             : std::string();
}

}  // namespace

void refuse_if_mixed() {
  std::string uses;
  for (const AbiNames& abi : abi_names) {
    uses += describe_use(abi);
  }
  if (std::ranges::count(uses, '\n') > 1) {
    fmt::print(
        stderr,
        "ductile: this process mixes MPI's ABIs, and can use only one:{}\nBuild your own parts again for "
        "the ABI of the others, by giving its --abi flag to mpicc, mpicxx or mpifort.\n",
        uses);
    std::fflush(nullptr);
    ::_exit(1);
  }
}

void refuse_if_shadowed() {
  Dl_info own{};
  Dl_info found{};
  if (::dladdr(reinterpret_cast<void*>(refuse_if_mixed), &own) != 0 &&
      ::dladdr(::dlsym(RTLD_DEFAULT, "ductile_fortran_raise"), &found) != 0 &&
      own.dli_fbase != found.dli_fbase) {
    refuse_if_mixed();
  }
}

}  // namespace ductile::abi
