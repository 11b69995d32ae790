#include "undo/capture/hook_watcher.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <poll.h>
#include <unistd.h>

#include "base/launch_names.hpp"
#include "image/capture/companion.hpp"
#include "image/capture/parking.hpp"
#include "image/hooks/process_ids.hpp"
#include "os/local_socket.hpp"
#include "undo/hook/generated_code.hpp"
#include "undo/hook/hook.hpp"
#include "undo/hook/inline_calls.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo {
namespace {

/// A signal handler can reach nothing but a global.
constinit std::atomic<const hook::Controls*> installed_hook = nullptr;
/// Whether a thread may still be within one of the C library's own entries.
constinit std::atomic<bool> are_entries_in_use = true;
constinit std::array<char, os::max_socket_name + 1> recorder_name{};
constinit char* agent_at_start = nullptr;
constinit HookWatcher watcher_of_companion;

constexpr hook::PidTranslation pid_translation{image::real_pid_of, image::wait_for_child,
                                               image::pids_as_variable};

void name_recorder_after(std::string_view agent) {
  *fmt::format_to_n(recorder_name.data(), os::max_socket_name, "{}{}", agent, recorder_suffix).out = '\0';
}

bool may_park(const ucontext_t& frame, int signal) {
  const hook::Controls* controls = installed_hook;
  return (controls == nullptr || !controls->defer_signal(signal)) &&
         !(are_entries_in_use && hook::is_within_entry(frame));
}

void find_hook() {
  for (const char* name : {LIBC_SO, LIBPTHREAD_SO}) {
    const link_map* part = nullptr;
    if (void* handle = ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        handle != nullptr && ::dlinfo(handle, RTLD_DI_LINKMAP, &part) == 0) {
      hook::locate_entries(*part);
    }
  }
  installed_hook = hook::find_installed();
  are_entries_in_use = installed_hook == nullptr;
}

bool is_saved_by_companion_library() {
  void* library = ::dlopen(companion_library, RTLD_LAZY | RTLD_NOLOAD);
  auto* withdraw =
      reinterpret_cast<bool (*)()>(library != nullptr ? ::dlsym(library, withdrawing_function) : nullptr);
  ::dlerror();
  return withdraw != nullptr && !withdraw();
}

}  // namespace

void prepare_to_be_saved() {
  if (is_saved_by_companion_library()) {
    return;
  }
  find_hook();
  image::prepare_process();
  if (installed_hook != nullptr) {
    installed_hook.load()->translate_pids(pid_translation);
  }
  if ((agent_at_start = std::getenv(agent_variable)) != nullptr) {
    image::answer_doorbell(watcher_of_companion, agent_at_start);
  }
}

char* initial_agent_variable() {
  return agent_at_start != nullptr ? agent_at_start : std::getenv(agent_variable);
}

image::ParkingRule HookWatcher::parking_rule() const {
  return may_park;
}

bool HookWatcher::suspend(image::CaptureContext& context, const char* agent) {
  name_recorder_after(agent);
  is_attached_ = false;
  if (installed_hook == nullptr) {
    installed_hook = hook::install();
    if (installed_hook == nullptr) {
      context.fail("its changes to files cannot be followed, since the C library's code cannot be rewritten");
    }
    installed_hook.load()->translate_pids(pid_translation);
    hook::search_all_generated_code();
    hook::divert_all_inline_calls(image::move_parked_threads);
    return true;
  }
  are_entries_in_use = false;
  installed_hook.load()->detach();
  installed_hook.load()->show_true_identities(true);
  return false;
}

unsigned HookWatcher::count_kept_links(int descriptor) const {
  return installed_hook.load()->count_kept_links(descriptor);
}

void HookWatcher::note_descriptor(int descriptor) const {
  installed_hook.load()->note_identity(descriptor);
}

void HookWatcher::restore(const char* agent) {
  name_recorder_after(agent);
  is_attached_ = installed_hook.load()->attach(recorder_name.data());
}

void HookWatcher::finish_restoring() const {
  installed_hook.load()->keep_noted_identities();
}

void HookWatcher::resume() {
  installed_hook.load()->show_true_identities(false);
  // Attaching fails if the job has no checkpoint yet, since then no recorder runs.
  if (is_attached_ || installed_hook.load()->attach(recorder_name.data())) {
    installed_hook.load()->log_lasting_changes();
  }
  // If the agent has gone, nothing would log what the threads change in their last moments.
  if (pollfd end{.fd = agent_socket_, .events = POLLRDHUP}; ::poll(&end, 1, 0) > 0) {
    ::_exit(1);
  }
}

}  // namespace ductile::undo
