#include "launcher/audit/liburing.hpp"

#include <array>
#include <utility>

#include "undo/hook/hook.hpp"
#include "undo/hook/kernel.hpp"

namespace ductile::launcher {
namespace {

/// Each of the functions takes at most five words, and is negative on failure.
using QueueSetup = int(long, long, long, long, long);
constexpr std::array setup_names{"io_uring_setup", "io_uring_queue_init", "io_uring_queue_init_params",
                                 "io_uring_queue_init_mem"};

struct LoadedCopy {
  const link_map* object;
  std::array<QueueSetup*, setup_names.size()> originals;
};

/// Python packages bring copies of their own.
constexpr std::size_t most_copies = 8;
constinit std::array<LoadedCopy, most_copies> copies{};

template <std::size_t index>
int set_up_queue(long first, long second, long third, long fourth, long fifth) {
  QueueSetup* original = copies[index / setup_names.size()].originals[index % setup_names.size()];
  const int result = original(first, second, third, fourth, fifth);
  if (const undo::hook::Controls* hook = result >= 0 ? undo::hook::find_installed() : nullptr) {
    hook->note_queue();
  }
  return result;
}

constexpr auto wrappers = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array<QueueSetup*, sizeof...(index)>{set_up_queue<index>...};
}
(std::make_index_sequence<most_copies * setup_names.size()>());

}  // namespace

void wrap_liburing(const link_map& object) {
  if (undo::hook::after(undo::hook::base_name(object.l_name), "liburing") == nullptr) {
    return;
  }
  for (std::size_t copy = 0; copy < most_copies; ++copy) {
    if (copies[copy].object != nullptr) {
      continue;
    }
    copies[copy].object = &object;
    for (std::size_t function = 0; function < setup_names.size(); ++function) {
      void* wrapper = reinterpret_cast<void*>(wrappers[copy * setup_names.size() + function]);
      copies[copy].originals[function] = reinterpret_cast<QueueSetup*>(
          undo::hook::redirect_function(object, setup_names[function], wrapper));
    }
    return;
  }
}

void forget_liburing(const link_map& object) {
  for (LoadedCopy& copy : copies) {
    if (copy.object == &object) {
      copy.object = nullptr;
    }
  }
}

}  // namespace ductile::launcher
