#include "launcher/direct/task_tree.hpp"

#include <poll.h>

#include "launcher/agent/stand_in_messages.hpp"
#include "launcher/network/calling.hpp"

namespace ductile::launcher {
namespace {

std::string as_pmi_text(const Bootstrap& bootstrap) {
  std::string text = encode_bootstrap(bootstrap);
  text.pop_back();
  std::ranges::replace(text, ' ', '_');
  return text;
}

Bootstrap from_pmi_text(std::string text) {
  std::ranges::replace(text, '_', ' ');
  return decode_bootstrap(text);
}

/// The leader has claimed the name, and may not be listening yet.
os::Descriptor connect_to_leader(const std::string& name) {
  constexpr int attempts = 1000;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (os::Descriptor socket = os::connect_locally(name, os::SocketKind::packets)) {
      return socket;
    }
    ::poll(nullptr, 0, 5);
  }
  fail(ErrorClass::other, "the first task on {} has ended", os::host_name());
}

}  // namespace

TaskTree::TaskTree(const SpawnContext& spawn_context, Pmi& pmi, const std::string& interface)
    : spawn_context_(spawn_context) {
  const auto try_to_lead = [this] {
    return os::listen_locally(task_socket_name(number_, std::nullopt), os::SocketKind::packets);
  };
  if (pmi.rank == 0) {
    root_.emplace(spawn_context, pmi.size, interface,
                  [this](const FromRoot& message) { leader_->hear(message); });
    number_ = root_->bootstrap().agent_id;
    leader_.emplace(spawn_context, try_to_lead(),
                    [this](ToRoot message) { root_->hear(std::move(message)); });
    pmi.broadcast(as_pmi_text(root_->bootstrap()));
    root_->expect_tasks();
  } else {
    const Bootstrap root = from_pmi_text(pmi.broadcast({}));
    number_ = root.agent_id;
    if (os::Descriptor listener = try_to_lead()) {
      lead_host(std::move(listener), root);
    }
  }
  leader_link_.emplace(spawn_context.loop, connect_to_leader(task_socket_name(number_, std::nullopt)),
                       [this] { serve_leader(); });
}

void TaskTree::lead_host(os::Descriptor listener, const Bootstrap& root) {
  if (root.addresses.empty()) {
    fail(ErrorClass::other, "the host of the first task has no IPv4 address for {} to reach",
         os::host_name());
  }
  root_link_ =
      call_mpiexec(spawn_context_.loop, {root.addresses, root.port, root.secret}, [](const SecureChannel&) {
        return wire::encode(os::host_name());
      }).channel;
  leader_.emplace(spawn_context_, std::move(listener),
                  [this](const ToRoot& message) { root_link_->send(wire::encode(message)); });
  root_link_->set_callback([this] { serve_root(); });
  serve_root();
}

void TaskTree::serve_root() {
  while (const std::optional<std::string> bytes = root_link_->receive()) {
    leader_->hear(decode_message<FromRoot>(*bytes));
  }
  if (root_link_->failure()) {
    leader_->lose_root();
  }
}

void TaskTree::serve_leader() {
  const bool goes_on = leader_link_->receive_all([this](os::Packet& packet) {
    status_ = wire::decode<TasksOver>(packet.bytes).status;
    return false;
  });
  if (!goes_on) {
    // The socket stays open until this process ends, since the leader takes its closing for that end.
    held_open_ = leader_ ? os::Descriptor() : leader_link_->socket().duplicate();
    leader_link_.reset();
  }
}

void TaskTree::await_others() {
  Timer deadline(spawn_context_.loop, [] {});
  deadline.start(5 * os::second);
  spawn_context_.loop.run_until([&] {
    return !deadline.running() ||
           ((!leader_ || leader_->have_members_left()) && (!root_ || root_->have_leaders_left()));
  });
}

}  // namespace ductile::launcher
