#include "launcher/agent/rank_links.hpp"

#include <sys/socket.h>

#include <utility>

#include "base/error_of.hpp"
#include "control/protocol/link_packets.hpp"
#include "os/background_thread.hpp"
#include "os/lifeline.hpp"
#include "os/shared_memory.hpp"

namespace ductile::launcher {

using namespace control;

void RankLinks::dismiss(Incarnation who) {
  if (const auto slot = slots_.find(who.process); slot != slots_.end() && slot->second.who == who) {
    if (slot->second.link) {
      serve(*slot->second.link);
    }
    if (slot->second.link) {
      close(*slot->second.link);
    }
    slots_.erase(slot);
  }
  core_.dismiss(who);
}

void RankLinks::hang_up_on(ProcessId process) {
  unwanted_.insert(process);
  if (const Link* link = link_of(process)) {
    ::shutdown(link->channel->socket().get(), SHUT_WR);
  }
}

void RankLinks::hang_up_on_all() {
  accept();
  while (!links_.empty()) {
    close(links_.begin());
  }
  slots_.clear();
}

std::optional<pid_t> RankLinks::connected_pid(ProcessId process) const {
  return link_of(process) != nullptr ? latest_pid(process) : std::nullopt;
}

std::optional<pid_t> RankLinks::latest_pid(ProcessId process) const {
  const auto slot = slots_.find(process);
  return slot != slots_.end() ? slot->second.latest_pid : std::nullopt;
}

bool RankLinks::is_watched(ProcessId process) const {
  const auto slot = slots_.find(process);
  return slot != slots_.end() && slot->second.is_watched;
}

void RankLinks::send(ProcessId process, const PackedMessage& message) {
  if (Link* link = link_of(process)) {
    message.send(*link->channel);
  }
}

void RankLinks::send(Incarnation who, const PackedMessage& message) {
  if (Link* link = link_of(who.process); link != nullptr && link->who == who) {
    message.send(*link->channel);
  }
}

void RankLinks::nudge(ProcessId process) {
  if (Link* link = link_of(process)) {
    PackedMessage(Poll{}).send_unless_waiting(*link->channel);
  }
}

std::vector<Incarnation> RankLinks::connected() const {
  std::vector<Incarnation> all;
  for (const auto& [process, slot] : slots_) {
    if (slot.link) {
      all.push_back(slot.who);
    }
  }
  return all;
}

void RankLinks::accept() {
  while (os::Descriptor socket = os::accept_locally(listener_)) {
    const auto link = links_.emplace(links_.end());
    link->channel.emplace(loop_, std::move(socket), [this, link] { serve(link); });
    serve(link);
  }
}

void RankLinks::serve(Position link) {
  if (!link->channel->receive_all([&](os::Packet& packet) { return handle(link, packet); })) {
    close(link);
  }
}

bool RankLinks::handle(Position link, os::Packet& packet) {
  FromRank message;
  try {
    message = unpack_from_rank(packet);
  } catch (const Error& error) {
    if (link->who) {
      core_.on_event(Broken{exit_status::error, fmt::format("cannot understand rank {}: {}",
                                                            ordinal_of(link->who->process), error.what())});
    }
    return false;
  }
  if (const auto* wanted = std::get_if<OpenPeerFile>(&message)) {
    const pid_t holder = connected_pid(wanted->process).value_or(0);
    PackedMessage(PeerFile{},
                  PacketChannel::share(os::open_memory_file_of(holder, wanted->descriptor, wanted->label)))
        .send(*link->channel);
    return true;
  }
  if (!link->who) {
    return std::holds_alternative<Hello>(message) && greet(link, std::get<Hello>(message));
  }
  if (std::holds_alternative<WatchMe>(message)) {
    watch(*link, std::move(packet.enclosed));
  } else {
    core_.on_event(Said{*link->who, std::move(message)});
  }
  return true;
}

bool RankLinks::greet(Position link, const Hello& hello) {
  const auto turn_away = [&](const ToRank& answer) {
    PackedMessage(answer).send(*link->channel);
    return false;
  };
  if (const std::optional<std::string> objection = core_.find_objection(hello)) {
    return turn_away(Refused{*objection});
  }
  if (unwanted_.contains(hello.process)) {
    return false;
  }
  const Incarnation who{hello.process, hello.started_in};
  const auto slot = slots_.try_emplace(who.process).first;
  if (slot->second.link) {
    // The earlier program may have ended a moment ago.
    serve(*slot->second.link);
  }
  if (slot->second.link && slot->second.latest_pid == link->channel->peer()) {
    return turn_away(
        Refused{"it has already started MPI through the library of another ABI; build all its parts for one, "
                "with the flag --abi of mpicc"});
  }
  if (slot->second.link) {
    return turn_away(RunAlone{});
  }
  link->who = who;
  slot->second = {who, link, link->channel->peer()};
  core_.on_event(Connected{who});
  return true;
}

void RankLinks::close(Position link) {
  if (link->who) {
    slots_.at(link->who->process).link.reset();
    core_.on_event(Disconnected{*link->who});
  }
  // Closing is not enough, since the thread that watches the rank's lifeline holds the socket too.
  ::shutdown(link->channel->socket().get(), SHUT_RDWR);
  links_.erase(link);
}

RankLinks::Link* RankLinks::link_of(ProcessId process) const {
  const auto slot = slots_.find(process);
  return slot != slots_.end() && slot->second.link ? &**slot->second.link : nullptr;
}

void RankLinks::watch(Link& link, os::Descriptor lifeline) {
  // Errors are ignored: without the watch, the rank's death is only noticed later.
  error_of([&] {
    const auto files = std::make_shared<std::pair<os::Descriptor, os::Descriptor>>(
        std::move(lifeline), link.channel->socket().duplicate());
    os::start_background_thread([files] {
      bool is_dead = false;
      error_of([&] { is_dead = os::wait_on_lifeline(std::move(files->first)); });
      if (is_dead) {
        ::shutdown(files->second.get(), SHUT_RD);
      }
    });
    slots_.at(link.who->process).is_watched = true;
  });
}

}  // namespace ductile::launcher
