#include "runtime/suspend_for_checkpoint.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "control/protocol/link_packets.hpp"
#include "image/capture/capture.hpp"
#include "os/system_error.hpp"
#include "runtime/undo_hook.hpp"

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
  std::array<char, os::max_socket_name + 1> agent{};
  const auto restored = [&](const char* note) {
    std::string_view(note).copy(agent.data(), os::max_socket_name);
    rejoin(link, note, hello);
  };
  image::SharedCheckpointState shared_state(shared_state_file, link.socket().get());
  // Read the number now, since the shared state is not restored with the process.
  const auto checkpoint = static_cast<int>(shared_state.checkpoint());
  UndoHook hook(link);
  // The old launcher kills leftover processes by the agent's name in their environment, so a restored process
  // must not keep that name.
  const image::CaptureRequest wanted{.path = order.image_path,
                                     .attached_descriptors = {link.socket().get(), shared_state_file.get()},
                                     .stale_value = std::getenv(control::agent_variable),
                                     .watcher = &hook};
  const bool is_restored = image::capture(wanted, shared_state,
                                          {[&] { os::send_packet(link.socket(), parked.bytes); },
                                           [&] { os::send_packet(link.socket(), written.bytes); }, restored});
  if (is_restored && wanted.stale_value != nullptr) {
    // For the MPI programs that this one starts. Replacing a variable's value does not move the environment
    // under other threads.
    ::setenv(control::agent_variable, agent.data(), 1);
  }
  if (is_restored) {
    messaging::probe_membarrier();
    return JobEvent{JobEvent::Kind::restart, {checkpoint}};
  }
  return shared_state.is_committed() ? std::optional(JobEvent{JobEvent::Kind::checkpoint, {checkpoint}})
                                     : std::nullopt;
}

}  // namespace

std::optional<JobEvent> suspend_for_checkpoint(const control::Suspend& order,
                                               const os::Descriptor& shared_state_file, const AgentLink& link,
                                               EndpointSet& endpoints, LockedEndpoints& locked) {
  try {
    detach(endpoints, locked);
    return capture_process(order, shared_state_file, link, endpoints.main().address().process);
  } catch (const image::TransientCaptureError& obstacle) {
    link.send(control::Suspension{order.attempt, Stage::obstructed, obstacle.what()});
  } catch (const Error& error) {
    link.send(control::Suspension{order.attempt, Stage::failed, error.what()});
  }
  return std::nullopt;
}

}  // namespace ductile::runtime
