#include "launcher/agent/rank_links.hpp"

#include <sys/socket.h>

#include <utility>

#include "base/error_of.hpp"
#include "control/protocol/link_packets.hpp"
#include "launcher/agent/packed_message.hpp"
#include "launcher/checkpoint/legacy/link_2.hpp"
#include "os/background_thread.hpp"
#include "os/lifeline.hpp"

namespace ductile::launcher {

using namespace control;

RankLinks::RankLinks(EventLoop& loop, os::Descriptor listener, EventHandler emit, AttachmentHandler attached)
    : loop_(loop),
      emit_(std::move(emit)),
      attached_(std::move(attached)),
      listener_(std::move(listener)),
      listener_watch_(loop, listener_.get(), [this] { accept(); }) {}

void RankLinks::expect(Incarnation who, bool is_restored) {
  slots_[who.process] = Slot{who, is_restored};
}

void RankLinks::dismiss(Incarnation who) {
  const auto slot = slots_.find(who.process);
  if (slot == slots_.end() || slot->second.who != who) {
    return;
  }
  if (slot->second.link) {
    serve(*slot->second.link);
  }
  if (slot->second.link) {
    close(*slot->second.link);
  }
  slots_.erase(slot);
}

void RankLinks::hang_up_on_all() {
  accept();
  while (!links_.empty()) {
    close(links_.begin());
  }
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

void RankLinks::tell(ProcessId process, const ToRank& message, PacketChannel::Enclosure enclosed) {
  if (Link* link = link_of(process)) {
    link->welcomed |= std::holds_alternative<Welcome>(message) || std::holds_alternative<Restored>(message);
    PackedMessage(message, std::move(enclosed)).send(*link->channel);
    if (const Attachment* attachment = attachment_in(message)) {
      attached_(process, attachment->generation);
    }
  }
}

void RankLinks::tell_if_welcomed(ProcessId process, const ToRank& message) {
  if (const Link* link = link_of(process); link != nullptr && link->welcomed) {
    tell(process, message, nullptr);
  }
}

void RankLinks::nudge(ProcessId process) {
  if (Link* target = link_of(process); target != nullptr && target->welcomed) {
    PackedMessage(Poll{}).send_unless_waiting(*target->channel);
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

void RankLinks::tell(Incarnation who, const ToRank& message, PacketChannel::Enclosure enclosed) {
  if (const Link* link = link_of(who.process); link != nullptr && link->who == who) {
    tell(who.process, message, std::move(enclosed));
  }
}

void RankLinks::tell_all(const TellAll& order, const PacketChannel::Enclosure& enclosed) {
  const PackedMessage packed(order.message, enclosed);
  for (Link& link : links_) {
    if (link.welcomed && (!order.audience || order.audience->contains(link.who->process))) {
      packed.send(*link.channel);
      if (const Attachment* attachment = attachment_in(order.message)) {
        attached_(link.who->process, attachment->generation);
      }
    }
  }
}

void RankLinks::ask_status(Callback answered) {
  answered_ = std::move(answered);
  for (Link& link : links_) {
    if (link.welcomed && !link.owes_status) {
      link.owes_status = true;
      link.status.reset();
      ++unanswered_;
      PackedMessage(AskStatus{}).send(*link.channel);
    }
  }
}

std::optional<Status> RankLinks::status_of(ProcessId process) const {
  const Link* link = link_of(process);
  return link != nullptr ? link->status : std::nullopt;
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
      emit_(Broken{exit_status::error, fmt::format("cannot understand rank {}: {}",
                                                   ordinal_of(link->who->process), error.what())});
    }
    return false;
  }
  if (!link->who) {
    return std::holds_alternative<Hello>(message) && greet(link, std::get<Hello>(message));
  }
  if (auto* status = std::get_if<Status>(&message)) {
    settle_status(*link, std::move(*status));
  } else if (std::holds_alternative<WatchMe>(message)) {
    watch(*link, std::move(packet.enclosed));
  } else {
    emit_(Said{*link->who, std::move(message)});
  }
  return true;
}

bool RankLinks::greet(Position link, const Hello& hello) {
  const auto turn_away = [&](const ToRank& answer) {
    PackedMessage(answer).send(*link->channel);
    return false;
  };
  const Incarnation who{hello.process, hello.started_in};
  const auto slot = slots_.find(who.process);
  const bool is_restored = slot != slots_.end() && slot->second.is_restored;
  if (hello.version > link_version ||
      hello.version < (is_restored ? legacy::oldest_link_version : link_version)) {
    return turn_away(
        Refused{fmt::format("the program's Ductile library speaks version {} of the launcher's protocol, but "
                            "mpiexec speaks version {}; use the mpiexec that came with the library",
                            hello.version, link_version)});
  }
  if (slot == slots_.end() || slot->second.who != who) {
    return turn_away(
        Refused{fmt::format("the process that was started as rank {} in epoch {} is not in the job",
                            ordinal_of(who.process), number(who.started_in))});
  }
  if (slot->second.link) {
    // The earlier program may have ended a moment ago.
    serve(*slot->second.link);
  }
  if (slot->second.link && slot->second.latest_pid == link->channel->peer()) {
    return turn_away(
        Refused{"it has already started MPI through the other of libmpi_abi.so.1 and libmpi.so.12; "
                "build all its parts for one ABI"});
  }
  if (slot->second.link) {
    return turn_away(RunAlone{});
  }
  link->who = who;
  slot->second.link = link;
  slot->second.latest_pid = link->channel->peer();
  emit_(Connected{who});
  return true;
}

void RankLinks::settle_status(Link& link, std::optional<Status> status) {
  link.status = std::move(status);
  if (std::exchange(link.owes_status, false) && --unanswered_ == 0) {
    answered_();
  }
}

void RankLinks::close(Position link) {
  if (link->who) {
    slots_.at(link->who->process).link.reset();
    settle_status(*link, std::nullopt);
    emit_(Disconnected{*link->who});
  }
  // The thread that watches its lifeline holds the socket too.
  ::shutdown(link->channel->socket().get(), SHUT_RDWR);
  links_.erase(link);
}

RankLinks::Link* RankLinks::link_of(ProcessId process) const {
  const auto slot = slots_.find(process);
  return slot != slots_.end() && slot->second.link ? &**slot->second.link : nullptr;
}

void RankLinks::watch(Link& link, os::Descriptor lifeline) {
  // Without it the death is only noticed later.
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
