#include "runtime/suspend_for_checkpoint.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "control/protocol/link_packets.hpp"
#include "image/capture/capture.hpp"
#include "os/system_error.hpp"
#include "undo/capture/hook_watcher.hpp"

namespace ductile::runtime {
namespace {

using Stage = control::Suspension::Stage;

/// Moves the endpoints to an arena that nobody else has, and that holds nothing.
void detach(EndpointSet& endpoints, LockedEndpoints& locked) {
  const std::weak_ptr<transport::Network> old = locked.network();
  locked.attach(std::make_shared<transport::Network>(os::create_memory_file("ductile-detached"),
                                                     endpoints.main().address().process, std::nullopt));
  // Threads that slept on the old arena release it as they wake. If one is slow, the image is merely larger.
  const os::Nanoseconds deadline = os::now() + 100 * os::millisecond;
  while (!old.expired() && os::now() < deadline) {
    ::usleep(50);
  }
}

/// Puts a connection to the new agent where the old one was, since a parked thread may be about to use it.
void rejoin(const AgentLink& link, const char* agent, const os::Packet& hello) {
  const os::Descriptor socket = os::connect_locally(agent, os::SocketKind::packets);
  if (!socket || ::dup3(socket.get(), link.socket().get(), O_CLOEXEC) < 0) {
    ::_exit(1);
  }
  os::send_packet(socket, hello.bytes);
  pollfd answer{.fd = socket.get(), .events = POLLIN | POLLRDHUP};
  os::retry_interrupted([&] { return ::poll(&answer, 1, -1); });
  if (answer.revents != POLLIN) {
    ::_exit(1);
  }
}

std::optional<JobEvent> capture_process(const control::Suspend& order,
                                        const os::Descriptor& shared_state_file, const AgentLink& link,
                                        ProcessId process) {
  // Encoding allocates, which is not possible while the threads are parked.
  const auto pack = [](const control::FromRank& message) { return control::pack(message); };
  const os::Packet parked = pack(control::Suspension{order.attempt, Stage::parked});
  const os::Packet written = pack(control::Suspension{order.attempt, Stage::written});
  const os::Packet hello = pack(control::Hello{.process = process, .started_in = order.started_in});
  image::SharedCheckpointState shared_state(shared_state_file, link.socket().get());
  // Read the number now, since the shared state is not restored with the process.
  const auto checkpoint = static_cast<int>(shared_state.checkpoint());
  undo::HookWatcher hook(link.socket().get());
  const std::array attached{link.socket().get(), shared_state_file.get()};
  const auto [outcome, failure] = image::capture({.staging = order.staging_path.c_str(),
                                                  .attached_descriptors = attached,
                                                  .agent_variable = undo::initial_agent_variable(),
                                                  .watcher = &hook},
                                                 shared_state,
                                                 {[&] { os::send_packet(link.socket(), parked.bytes); },
                                                  [&] { os::send_packet(link.socket(), written.bytes); },
                                                  [&](const char* agent) { rejoin(link, agent, hello); }});
  using Outcome = image::CaptureOutcome::Kind;
  if (outcome == Outcome::restored) {
    messaging::probe_membarrier();
    return JobEvent{JobEvent::Kind::restart, {checkpoint}};
  }
  if (outcome != Outcome::over) {
    link.send(control::Suspension{
        order.attempt, outcome == Outcome::failed ? Stage::failed : Stage::obstructed, failure.data()});
  }
  return std::nullopt;
}

}  // namespace

std::optional<JobEvent> suspend_for_checkpoint(const control::Suspend& order,
                                               const os::Descriptor& shared_state_file, const AgentLink& link,
                                               EndpointSet& endpoints, LockedEndpoints& locked) {
  try {
    detach(endpoints, locked);
    return capture_process(order, shared_state_file, link, endpoints.main().address().process);
  } catch (const Error& error) {
    link.send(control::Suspension{order.attempt, Stage::failed, error.what()});
  }
  return std::nullopt;
}

}  // namespace ductile::runtime
