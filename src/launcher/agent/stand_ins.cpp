#include "launcher/agent/stand_ins.hpp"

#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include "base/wire.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {

bool StandIns::try_to_reach(ProcessId process) {
  if (tasks_ == 0) {
    return false;
  }
  const auto [link, is_new] = links_.try_emplace(process);
  if (is_new) {
    if (os::Descriptor socket =
            os::connect_locally(task_socket_name(tasks_, ordinal_of(process)), os::SocketKind::packets)) {
      link->second.channel.emplace(loop_, std::move(socket), [this, &one = link->second] { serve(one); });
    }
  } else if (link->second.channel) {
    serve(link->second);
  }
  if (!link->second.channel) {
    links_.erase(link);
  }
  return links_.contains(process);
}

RankStarted StandIns::start(ProcessId process, const StartRank& order, const std::map<int, int>& descriptors,
                            const std::set<int>& not_kept) {
  Link& link = links_.at(process);
  for (const auto& [number, own] : descriptors) {
    link.channel->send(wire::encode(ToStandIn(PassDescriptor{number, !not_kept.contains(number)})),
                       PacketChannel::share(os::Descriptor(
                           os::check(::fcntl(own, F_DUPFD_CLOEXEC, 0), "pass a descriptor to a task"))));
  }
  link.channel->send(wire::encode(ToStandIn(order)));
  const std::optional<FromStandIn> answer = await_answer(link);
  if (!answer) {
    fail(ErrorClass::other, "its task has ended");
  }
  if (const auto* failure = std::get_if<StartFailed>(&*answer)) {
    throw CommandError(failure->status, failure->reason);
  }
  return std::get<RankStarted>(*answer);
}

bool StandIns::is_adopted(ProcessId process) const {
  const auto link = links_.find(process);
  return link != links_.end() && link->second.latest.is_adopted;
}

void StandIns::end_adopted(ProcessId process) {
  if (Link& link = links_.at(process); link.channel) {
    link.channel->send(wire::encode(ToStandIn(EndAdoptedRank{})));
  }
}

void StandIns::clear() {
  ask_all(ClearRank{});
  for (auto& [process, link] : links_) {
    link.is_rank_running = false;
  }
}

std::vector<pid_t> StandIns::list_job_children() const {
  std::vector<pid_t> children;
  for (const auto& [process, link] : links_) {
    for (const pid_t child :
         link.channel ? list_children_quickly(link.channel->peer()) : std::vector<pid_t>()) {
      if (std::ranges::count(link.latest.helpers, child) == 0) {
        children.push_back(child);
      }
    }
  }
  return children;
}

std::map<ProcessId, TaskState> StandIns::ask_states() {
  std::map<ProcessId, TaskState> states;
  for (auto& [process, answer] : ask_all(AskTaskState{})) {
    states[process] = std::get<TaskState>(std::move(answer));
  }
  return states;
}

std::map<ProcessId, FromStandIn> StandIns::ask_all(const ToStandIn& question) {
  for (auto& [process, link] : links_) {
    if (link.channel) {
      link.channel->send(wire::encode(question));
    }
  }
  std::map<ProcessId, FromStandIn> answers;
  for (auto& [process, link] : links_) {
    if (std::optional<FromStandIn> answer = await_answer(link)) {
      answers.emplace(process, std::move(*answer));
    }
  }
  return answers;
}

void StandIns::serve(Link& link) {
  const bool is_open = link.channel->receive_all([&](os::Packet& packet) {
    auto message = wire::decode<FromStandIn>(packet.bytes);
    if (const auto* end = std::get_if<RankEnded>(&message)) {
      link.is_rank_running = link.is_rank_running && end->pid != link.latest.pid;
      ends_.push_back(*end);
      has_ends_.start(0);
      return true;
    }
    if (const auto* started = std::get_if<RankStarted>(&message)) {
      link.latest = *started;
      link.is_rank_running = true;
    }
    link.answer = std::move(message);
    return true;
  });
  if (!is_open) {
    hang_up(link);
  }
}

std::optional<FromStandIn> StandIns::await_answer(Link& link) {
  // A slow file system can hold up an exec, and a rank can take long to free its memory. The time counts only
  // while the agent runs, since a scheduler may suspend the whole job.
  constexpr int patience_in_seconds = 600;
  for (int silence = 0; link.channel && !link.answer;) {
    pollfd ready{link.channel->socket().get(),
                 static_cast<short>(link.channel->flush() ? POLLIN : POLLIN | POLLOUT)};
    silence += ::poll(&ready, 1, 1000) == 0 ? 1 : 0;
    silence < patience_in_seconds ? serve(link) : hang_up(link);
  }
  return std::exchange(link.answer, std::nullopt);
}

/// A stand-in kills its rank when it loses the agent, and so does the kernel when the stand-in ends.
void StandIns::hang_up(Link& link) {
  link.channel.reset();
  if (std::exchange(link.is_rank_running, false)) {
    ends_.push_back({link.latest.pid, SIGKILL});
    has_ends_.start(0);
  }
}

}  // namespace ductile::launcher
