#include "launcher/direct/host_leader.hpp"

#include "launcher/process/own_process.hpp"

namespace ductile::launcher {

HostLeader::HostLeader(const SpawnContext& spawn_context, os::Descriptor listener,
                       std::function<void(ToRoot)> tell_root)
    : spawn_context_(spawn_context),
      tell_root_(std::move(tell_root)),
      listener_(std::move(listener)),
      listener_watch_(std::in_place, spawn_context.loop, listener_.get(), [this] { accept(); }) {}

void HostLeader::accept() {
  while (os::Descriptor socket = os::accept_locally(listener_)) {
    const auto member = members_.emplace(members_.end());
    member->emplace(spawn_context_.loop, std::move(socket), [this, member] { serve(member); });
    if (end_) {
      (*member)->send(wire::encode(*end_));
    }
  }
}

void HostLeader::serve(std::list<std::optional<PacketChannel>>::iterator member) {
  const bool is_open = (*member)->receive_all([this](os::Packet& packet) {
    if (!packet.enclosed) {
      tell_root_(wire::decode<TaskSignalled>(packet.bytes));
      return true;
    }
    Task task = decode_file<Task>(packet.enclosed);
    add_processors(processors_, task.processors);
    tell_root_(std::move(task));
    return true;
  });
  if (!is_open) {
    members_.erase(member);
  }
}

void HostLeader::hear(const FromRoot& message) {
  if (const auto* order = std::get_if<StartAgent>(&message)) {
    return start_agent(*order);
  }
  end_ = std::get<TasksOver>(message);
  for (std::optional<PacketChannel>& member : members_) {
    member->send(wire::encode(*end_));
  }
}

void HostLeader::lose_root() {
  listener_watch_.reset();
  listener_ = {};
  members_.clear();
}

void HostLeader::start_agent(const StartAgent& order) {
  const Callback changed = [this, id = order.agent_id] {
    if (agent_->has_ended()) {
      tell_root_(AgentEnded{id, agent_->last_errors()});
    }
  };
  try {
    agent_.emplace(spawn_context_, Words{path_of_ductile(), "agent"}, own_environment(), changed,
                   processors_);
    write_fully(agent_->input().get(), order.bootstrap);
  } catch (const std::exception& error) {
    tell_root_(AgentEnded{order.agent_id, error.what()});
  }
}

}  // namespace ductile::launcher
