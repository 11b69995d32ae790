#include "runtime/backtraces.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "image/capture/parking.hpp"
#include "image/raw_calls.hpp"
#include "os/stack_walk.hpp"
#include "runtime/raw_backtrace.hpp"

namespace ductile::runtime {
namespace {

constinit std::span<Backtrace> thread_backtraces;

/// Parking may take several attempts, so a thread may come here more than once.
bool take_own_backtrace(const ucontext_t& /*frame*/, int /*signal*/) {
  const pid_t self = image::own_thread_id();
  for (Backtrace& place : thread_backtraces) {
    if (pid_t owner = 0; place.thread.compare_exchange_strong(owner, self) || owner == self) {
      place.take();
      break;
    }
  }
  return true;
}

}  // namespace

control::Backtraces take_backtraces() {
  // A thread that is late may still write to its place, so this is never freed.
  constexpr std::size_t most_threads = 256;
  if (thread_backtraces.empty()) {
    os::prepare_to_inspect_from_signals();
    thread_backtraces = {new Backtrace[most_threads], most_threads};
  }
  for (Backtrace& place : thread_backtraces) {
    place.thread = 0;
    place.depth = 0;
  }
  control::Backtraces backtraces{std::string(mebibyte / 2, '\0')};
  error_of([&] {
    image::CaptureContext context;
    context.try_run([&] { image::park_other_threads(context, take_own_backtrace); });
    image::release_threads();
    const auto end =
        std::ranges::find_if(thread_backtraces, [](const Backtrace& place) { return place.thread == 0; });
    context.try_run([&] { BacktraceWriter(backtraces.text).add(context, {thread_backtraces.begin(), end}); });
  });
  backtraces.text.resize(std::min(backtraces.text.size(), backtraces.text.find('\0')));
  return backtraces;
}

}  // namespace ductile::runtime
