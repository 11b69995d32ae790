// One thread learns from the descriptor cache what another has heard from the recorder.

#include "checker/scenario.hpp"
#include "undo/hook/descriptor_cache.hpp"
#include "undo/protocol.hpp"

namespace ductile::memory_model {
namespace {

struct CachedDescriptor {
  /// It is not open, so the kernel has nothing to say about it.
  static constexpr int descriptor = 1000;

  CachedDescriptor() { undo::hook::reset_descriptor_cache(); }

  void ask_recorder() {
    // The recorder's reply orders its stores before this thread's.
    file.old_size = 1;
    undo::hook::remember(descriptor,
                         {.generation = 1, .kind = undo::hook::DescriptorInfo::file, .tracked = 1});
  }

  void look_up() {
    expect(undo::hook::descriptor_info(descriptor).tracked == 0 || file.old_size == 1,
           "the old size is missing");
  }

  undo::TrackedFile file{};
};

const bool cached_descriptor = add_scenario<CachedDescriptor>(
    "undo.descriptor_cache", {&CachedDescriptor::ask_recorder, &CachedDescriptor::look_up},
    {{"descriptor_cache.cpp", "of[descriptor].load"}});

}  // namespace
}  // namespace ductile::memory_model
