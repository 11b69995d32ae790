#include "runtime/undo_hook.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <poll.h>
#include <unistd.h>

#include "image/hooks/process_ids.hpp"
#include "undo/hook/hook.hpp"
#include "undo/protocol.hpp"

namespace ductile::runtime {
namespace {

namespace hook = undo::hook;

/// A signal handler can reach nothing but a global.
constinit std::atomic<const hook::Controls*> installed_hook = nullptr;
/// Whether a thread may still be within one of the C library's own entries.
constinit std::atomic<bool> are_entries_in_use = true;
constinit std::array<char, os::max_socket_name + 1> recorder_name{};

void name_recorder_after(std::string_view agent) {
  *fmt::format_to_n(recorder_name.data(), os::max_socket_name, "{}{}", agent, undo::recorder_suffix).out =
      '\0';
}

bool may_park(const ucontext_t& frame, int signal) {
  const hook::Controls* controls = installed_hook;
  return (controls == nullptr || !controls->defer_signal(signal)) &&
         !(are_entries_in_use && hook::is_within_entry(frame));
}

}  // namespace

void UndoHook::prepare() {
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

UndoHook::UndoHook(const AgentLink& link) : agent_socket_(link.socket().get()) {
  // The link keeps the name of the process's first agent, so after a restart the name that `restore` has set
  // must stay.
  if (recorder_name.front() == '\0') {
    name_recorder_after(link.name());
  }
}

image::ParkingRule UndoHook::parking_rule() const {
  return may_park;
}

bool UndoHook::suspend(image::CaptureContext& context) {
  if (installed_hook == nullptr) {
    installed_hook = hook::install();
    if (installed_hook == nullptr) {
      context.fail("its changes to files cannot be followed, since the C library's code cannot be rewritten");
    }
    return true;
  }
  are_entries_in_use = false;
  installed_hook.load()->detach();
  installed_hook.load()->show_true_identities(true);
  return false;
}

unsigned UndoHook::count_kept_links(int descriptor) const {
  return installed_hook.load()->count_kept_links(descriptor);
}

void UndoHook::note_descriptor(int descriptor) const {
  installed_hook.load()->note_identity(descriptor);
}

void UndoHook::restore(const char* agent) {
  name_recorder_after(agent);
  installed_hook.load()->translate_pids(image::current_pid_for);
  is_attached_ = installed_hook.load()->attach(recorder_name.data());
}

void UndoHook::finish_restoring() const {
  installed_hook.load()->keep_noted_identities();
}

void UndoHook::resume() {
  installed_hook.load()->show_true_identities(false);
  // Attaching fails if the job has no checkpoint yet, since then no recorder runs.
  if (is_attached_ || installed_hook.load()->attach(recorder_name.data())) {
    installed_hook.load()->log_shared_mappings();
  }
  // If the agent has gone, nothing would log what the threads change in their last moments.
  if (pollfd end{.fd = agent_socket_, .events = POLLRDHUP}; ::poll(&end, 1, 0) > 0) {
    ::_exit(1);
  }
}

}  // namespace ductile::runtime
