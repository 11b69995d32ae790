#include "launcher/agent/host_recorder.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "base/wire.hpp"
#include "launcher/input/input_reader.hpp"
#include "os/system_error.hpp"
#include "undo/log/log_segments.hpp"
#include "undo/record/service.hpp"

namespace ductile::launcher {

int run_recorder() {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::prctl(PR_SET_NAME, recorder_program.data());
  os::close_descriptors_from(3);
  os::Descriptor table(::dup(STDERR_FILENO));
  ::dup2(open_empty_input().get(), STDERR_FILENO);
  undo::serve_hooks(os::Descriptor(STDIN_FILENO), os::Descriptor(STDOUT_FILENO), std::move(table));
  return 0;
}

HostRecorder::HostRecorder(const SpawnContext& spawn_context, os::Descriptor listener, bool needs_lease,
                           const std::string& audit_module, std::function<void(AgentReport)> report)
    : report_(std::move(report)) {
  const os::Descriptor table_file = os::create_memory_file("ductile-undo");
  os::grow_memory_file(table_file, undo::HookTable::size);
  table_ = std::make_shared<os::Mapping>(table_file, 0, undo::HookTable::size);
  table().lease_end = needs_lease ? 0 : os::never;
  audit_module.copy(table().audit_module.data(), PATH_MAX - 1);
  os::start_listening(listener);
  auto [near_end, far_end] = os::open_packet_pair();
  channel_.emplace(spawn_context.loop, std::move(near_end), [this] { listen(); });
  // The recorder runs /proc/self/exe, since the installed command may have been upgraded after this process
  // started.
  const ProcessSpec spec{
      .executable = "/proc/self/exe", .command = {std::string(recorder_program)}, .death_signal = SIGCONT};
  InheritedState inherited_state = spawn_context.inherited_state;
  ::sigfillset(&inherited_state.signal_mask);
  ::getrlimit(RLIMIT_NOFILE, &inherited_state.descriptor_limit);
  spawn_context.reaper.exempt(
      spawn(spec, {}, {far_end.get(), listener.get(), table_file.get()}, inherited_state));
}

HostRecorder::~HostRecorder() {
  if (channel_) {
    ::shutdown(channel_->socket().get(), SHUT_WR);
    // A log that is not sealed by then is taken as that of a host that has crashed.
    constexpr int patience_in_milliseconds = 60'000;
    pollfd end{channel_->socket().get(), POLLRDHUP};
    ::poll(&end, 1, patience_in_milliseconds);
  }
}

void HostRecorder::carry_out(const undo::ToRecorder& order) {
  if (const auto* recording = std::get_if<undo::Recording>(&order)) {
    segment_ = recording->segment;
  }
  channel_ ? channel_->send(wire::encode(order)) : note_death();
}

std::function<void(os::Nanoseconds)> HostRecorder::lease_renewer() const {
  return [table = table_](os::Nanoseconds until) {
    reinterpret_cast<undo::HookTable*>(table->data())->lease_end = until;
  };
}

void HostRecorder::listen() {
  const Overloaded pass_on{[this](undo::UserMessage line) { report_(control::Report{std::move(line.text)}); },
                           [this](auto message) { report_(std::move(message)); }};
  std::vector<undo::FromRecorder> messages;
  const bool is_alive = channel_->receive_all([&](os::Packet& packet) {
    messages.push_back(wire::decode<undo::FromRecorder>(packet.bytes));
    return true;
  });
  for (undo::FromRecorder& message : messages) {
    std::visit(pass_on, std::move(message));
  }
  if (!is_alive) {
    channel_.reset();
    note_death();
  }
}

void HostRecorder::note_death() {
  if (!segment_.empty()) {
    error_of([this] { undo::CompletenessMark(segment_).withdraw(); });
    report_(undo::LogFailure{std::exchange(segment_, {}),
                             fmt::format("its process {} has ended", recorder_program)});
  }
  table().generation = 0;
}

}  // namespace ductile::launcher
