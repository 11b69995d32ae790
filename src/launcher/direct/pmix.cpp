// PMIx, through the site's libpmix. The few types and constants below are those of the PMIx standard's ABI,
// so the build needs no header.

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/variables.hpp"
#include "launcher/direct/pmi.hpp"

namespace ductile::launcher {
namespace {

struct PmixProcess {
  static constexpr std::uint32_t all_ranks = UINT32_MAX - 1;

  std::array<char, 256> name_space{};
  std::uint32_t rank = 0;
};

struct PmixValue {
  enum class Type : std::uint16_t { flag = 1, string = 3, uint32 = 14 };

  Type type{};
  union {
    std::array<std::uint64_t, 3> largest{};
    bool flag;
    const char* string;
    std::uint32_t uint32;
  };
};

struct PmixInfo {
  std::array<char, 512> key{};
  std::uint32_t directives = 0;
  PmixValue value;
};

/// Open MPI's mpirun may have a library of its own, which the loader would not find.
std::string choose_pmix() {
  constexpr const char* name = "libpmix.so.2";
  if (const char* chosen = variables::pmix_library.value()) {
    return chosen;
  }
  const char* folder = std::getenv("OMPI_LIBDIR_LOC");
  const std::string beside_launcher = folder != nullptr ? fmt::format("{}/{}", folder, name) : "";
  return ::access(beside_launcher.c_str(), R_OK) == 0 ? beside_launcher : name;
}

void* load_pmix() {
  void* library = ::dlopen(choose_pmix().c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    fail(ErrorClass::other,
         "the launcher speaks PMIx, and its library cannot be loaded: {}; set {} to the site's libpmix, or "
         "use srun --mpi=pmi2",
         ::dlerror(), variables::pmix_library.name);
  }
  return library;
}

class Pmix final : public Pmi {
 public:
  Pmix() {
    call("PMIx_Init", &self_, no_info, std::size_t{0});
    rank = self_.rank;
    size = get(PmixProcess::all_ranks, "pmix.job.size").uint32;
  }

  std::string broadcast(const std::string& text) override {
    if (rank == 0) {
      constexpr std::uint8_t global_scope = 3;
      PmixValue value{PmixValue::Type::string};
      value.string = text.c_str();
      call("PMIx_Put", global_scope, key, &value);
      call("PMIx_Commit");
    }
    PmixInfo collect{{"pmix.collect"}, 0, {PmixValue::Type::flag}};
    collect.value.flag = true;
    const PmixProcess all{self_.name_space, PmixProcess::all_ranks};
    call("PMIx_Fence", &all, std::size_t{1}, &collect, std::size_t{1});
    std::string answer = text;
    if (rank != 0) {
      const PmixValue value = get(0, key);
      answer = value.string;
      std::free(const_cast<char*>(value.string));
    }
    call("PMIx_Finalize", no_info, std::size_t{0});
    return answer;
  }

 private:
  static constexpr const PmixInfo* no_info = nullptr;

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library_, name));
    const auto describe = reinterpret_cast<const char* (*)(int)>(::dlsym(library_, "PMIx_Error_string"));
    if (function == nullptr || describe == nullptr) {
      fail(ErrorClass::other, "the library for PMIx has no {}; set {} to the site's libpmix", name,
           variables::pmix_library.name);
    }
    if (const int status = function(arguments...); status != 0) {
      fail(ErrorClass::other,
           "{} has failed with {}; set {} to the libpmix of the launcher, try PMIX_MCA_gds=hash, or use srun "
           "--mpi=pmi2",
           name, describe(status), variables::pmix_library.name);
    }
  }

  PmixValue get(std::uint32_t owner, const char* name) const {
    const PmixProcess process{self_.name_space, owner};
    PmixValue* found = nullptr;
    call("PMIx_Get", &process, name, no_info, std::size_t{0}, &found);
    const PmixValue value = *found;
    std::free(found);
    return value;
  }

  void* library_ = load_pmix();
  PmixProcess self_;
};

}  // namespace

std::unique_ptr<Pmi> connect_to_pmix() {
  return std::make_unique<Pmix>();
}

}  // namespace ductile::launcher
