// Lets a process go on under a processor that has more vector registers, or lays them out differently. The
// layout of XSAVE is in each signal frame, and its size is in the dynamic loader.

#if defined(__x86_64__)

#include <cpuid.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/checked.hpp"
#include "image/cpu/cpu.hpp"

namespace ductile::image::cpu {
namespace {

/// The area of FXSAVE and the header of XSAVE, which come before the other parts.
constexpr std::uint32_t legacy_size = 512;
constexpr std::uint32_t first_part = 576;

struct RegisterLayout {
  struct Part {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;

    bool operator==(const Part&) const = default;
  };

  static RegisterLayout of_this_processor() {
    const CpuInfo processor = describe();
    RegisterLayout layout{processor.state_parts, processor.state_size};
    for (unsigned part = 2; part < layout.places.size(); ++part) {
      if (unsigned unused = 0; (layout.parts >> part & 1) != 0) {
        __get_cpuid_count(0xd, part, &layout.places[part].size, &layout.places[part].offset, &unused,
                          &unused);
      }
    }
    return layout;
  }

  bool operator==(const RegisterLayout&) const = default;

  std::uint64_t parts = 0;
  std::uint32_t size = 0;
  std::array<Part, 32> places{};
};

/// How much the loader's lazy binding reserves on the stack for the registers.
struct LoaderReserve {
  std::uint64_t compact;
  std::uint32_t full;
};

constinit struct {
  RegisterLayout saved;
  RegisterLayout here;
  LoaderReserve* reserve = nullptr;
} layouts;

/// The kernel's description of an area lies in the last 48 bytes of FXSAVE's.
_fpx_sw_bytes& description_in(std::byte* area) {
  return *reinterpret_cast<_fpx_sw_bytes*>(area + legacy_size - sizeof(_fpx_sw_bytes));
}

std::uint64_t& parts_in_use(std::byte* area) {
  return *reinterpret_cast<std::uint64_t*>(area + legacy_size);
}

void convert(ucontext_t& frame) {
  auto* old = reinterpret_cast<std::byte*>(frame.uc_mcontext.fpregs);
  const std::uint64_t room = layouts.here.size + FP_XSTATE_MAGIC2_SIZE;
  auto* area = static_cast<std::byte*>(
      ::mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (area == MAP_FAILED) {
    std::abort();
  }
  std::memcpy(area, old, first_part);
  const std::uint64_t parts = (parts_in_use(area) &= layouts.here.parts);
  std::uint32_t size = first_part;
  for (unsigned part = 2; part < layouts.here.places.size(); ++part) {
    if (const auto [offset, length] = layouts.here.places[part]; (parts >> part & 1) != 0) {
      std::memcpy(area + offset, old + layouts.saved.places[part].offset, length);
      size = std::max(size, offset + length);
    }
  }
  description_in(area) = {FP_XSTATE_MAGIC1, size + static_cast<std::uint32_t>(FP_XSTATE_MAGIC2_SIZE),
                          parts | 3, size};
  const std::uint32_t end_mark = FP_XSTATE_MAGIC2;
  std::memcpy(area + size, &end_mark, sizeof end_mark);
  frame.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(area);
}

/// A frame starts with its flags. The kernel puts the area of XSAVE just above it, and `convert` at a page's
/// start.
bool looks_like_frame(const ucontext_t& frame) {
  constexpr std::uint64_t with_xsave_and_segment = 0b111;
  const auto area = reinterpret_cast<std::uint64_t>(frame.uc_mcontext.fpregs);
  return frame.uc_flags == with_xsave_and_segment && frame.uc_link == nullptr && area % 64 == 0 &&
         (area - reinterpret_cast<std::uint64_t>(&frame) < 1024 || area % page == 0) &&
         os::is_readable(area + legacy_size) &&
         description_in(reinterpret_cast<std::byte*>(area)).magic1 == FP_XSTATE_MAGIC1;
}

/// The thread may have been parked within a handler of its own. Nothing tells of that but the frame on its
/// stack. To convert a frame that is no longer in use does no harm.
void convert_frames_from(ucontext_t& innermost) {
  constexpr std::uint64_t deepest_handler = 1 << 20;
  const auto first = reinterpret_cast<std::uint64_t>(&innermost);
  // The search ends at the stack's top, or it would convert the frames of another thread a second time.
  const std::uint64_t descriptor = ::pthread_self();
  const std::uint64_t end =
      std::min(first + deepest_handler, descriptor > first ? descriptor : ~std::uint64_t{0});
  for (std::uint64_t address = first; address + sizeof(ucontext_t) < end; address += 16) {
    if ((address + sizeof(ucontext_t)) % page < 16 && !os::is_readable(address + sizeof(ucontext_t))) {
      return;
    }
    if (auto& frame = *reinterpret_cast<ucontext_t*>(address); looks_like_frame(frame)) {
      convert(frame);
    }
  }
}

}  // namespace

/// glibc keeps the two sizes next to each other among the processor's features, at a place that differs
/// between its releases. They are the first such numbers there.
bool prepare_for_more_registers() {
  static auto* const features = [] {
    auto* find =
        reinterpret_cast<std::uint64_t* (*)(unsigned)>(::dlsym(RTLD_DEFAULT, "_dl_x86_get_cpu_features"));
    return find != nullptr ? find(0) : nullptr;
  }();
  constexpr std::size_t words_searched = 64;
  constexpr std::uint32_t largest_reserve = 1 << 15;
  for (std::size_t word = 0; features != nullptr && layouts.reserve == nullptr && word < words_searched;
       ++word) {
    auto* candidate = reinterpret_cast<LoaderReserve*>(features + word);
    if (candidate->compact > first_part && candidate->compact <= candidate->full &&
        candidate->full < largest_reserve && candidate->compact % 64 == 0 && candidate->full % 64 == 0) {
      layouts.reserve = candidate;
    }
  }
  // A loader that has started without XSAVE never uses it.
  static const bool needs_no_reserve = layouts.reserve == nullptr && describe().state_parts == 0;
  return layouts.reserve != nullptr || needs_no_reserve;
}

void note_register_layout() {
  // Asking the processor is slow in a virtual machine.
  if (layouts.here.parts == 0) {
    layouts.here = RegisterLayout::of_this_processor();
  }
  layouts.saved = layouts.here;
}

void adapt_to_registers() {
  layouts.here = RegisterLayout::of_this_processor();
  constexpr std::uint32_t for_other_registers = 256;
  const auto needed = round_up<std::uint32_t>(layouts.here.size + for_other_registers, 64);
  if (layouts.here != layouts.saved && layouts.reserve != nullptr && layouts.reserve->compact < needed) {
    // The loader has made that memory read-only.
    void* start = reinterpret_cast<void*>(reinterpret_cast<std::uint64_t>(layouts.reserve) / page * page);
    const std::size_t size =
        reinterpret_cast<const std::byte*>(layouts.reserve + 1) - static_cast<std::byte*>(start);
    if (::mprotect(start, size, PROT_READ | PROT_WRITE) != 0) {
      std::abort();
    }
    layouts.reserve->compact = layouts.reserve->full = needed;
    ::mprotect(start, size, PROT_READ);
  }
}

void prepare_to_return_through(ucontext_t& frame) {
  if (layouts.here != layouts.saved) {
    convert_frames_from(frame);
  }
  // Linux gives a thread room for AMX's tiles when it first uses them. Until then it would take a frame that
  // holds them for damaged, and drop all but the oldest registers.
  const _fpx_sw_bytes& description = description_in(reinterpret_cast<std::byte*>(frame.uc_mcontext.fpregs));
  if (description.magic1 == FP_XSTATE_MAGIC1 && (description.xstate_bv >> tile_data & 1) != 0) {
    // Palette 1, and a first tile of one row of 4 bytes.
    alignas(64) std::array<std::uint8_t, 64> configuration{1};
    configuration[16] = 4;
    configuration[48] = 1;
    asm volatile("ldtilecfg %0\n tilezero %%tmm0\n tilerelease" ::"m"(configuration));
  }
}

}  // namespace ductile::image::cpu

#endif
