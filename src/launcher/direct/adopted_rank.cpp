#include "launcher/direct/adopted_rank.hpp"

#include <sys/wait.h>

#include "base/wire.hpp"
#include "control/protocol/tasks.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {

AdoptedRank::AdoptedRank(EventLoop& loop, os::Descriptor socket, PortableProgram program, Ended ended)
    : program_(std::move(program)),
      ended_(std::move(ended)),
      channel_(std::in_place, loop, std::move(socket), [this] { serve(); }),
      pid_(channel_->peer()),
      next_look_(loop, [this] { look(); }),
      kill_timer_(loop, [this] {
        if (stage_ == Stage::running) {
          ::kill(pid_, SIGKILL);
        }
      }) {}

RankStarted AdoptedRank::start(const StartRank& order, std::map<int, PassedDescriptor> /*passed*/) {
  if (stage_ != Stage::waiting || !order.restorer.empty()) {
    fail(ErrorClass::other, "{}", adopted_rank_advice);
  }
  if (!channel_) {
    fail(ErrorClass::other, "its task has ended");
  }
  control::TaskAdmitted changes{order.variables};
  changes.set.merge(resolve_here(program_, order.library_folder).environment);
  for (const auto& [name, value] : own_environment()) {
    if (!changes.set.contains(name)) {
      changes.unset.push_back(name);
    } else if (changes.set[name] == value && name != "PMI_FD") {
      changes.set.erase(name);
    }
  }
  channel_->send(wire::encode(control::ToAdoptedTask(changes)));
  stage_ = Stage::running;
  next_look_.start(os::second);
  return {pid_, true};
}

void AdoptedRank::serve() {
  const bool is_open = channel_->receive_all([this](os::Packet& packet) {
    report_end(W_EXITCODE(wire::decode<control::TaskExit>(packet.bytes).status & 0xff, 0));
    return true;
  });
  if (!is_open) {
    channel_.reset();
    // If the process's parent has collected it already, its status is unknown here and counts as 0.
    report_end(coming_wait_status(pid_));
  }
}

/// A child of the process may hold the socket open.
void AdoptedRank::look() {
  is_running(pid_) ? next_look_.start(os::second) : report_end(coming_wait_status(pid_));
}

void AdoptedRank::report_end(int wait_status) {
  if (stage_ == Stage::running) {
    stage_ = Stage::ended;
    ended_({pid_, wait_status});
  }
}

void AdoptedRank::end_soon() {
  if (!kill_timer_.running()) {
    kill_timer_.start(os::second);
  }
}

void AdoptedRank::clear() {
  for (const os::Nanoseconds deadline = os::now() + os::second;
       stage_ == Stage::running && is_running(pid_);) {
    if (os::now() >= deadline) {
      ::kill(pid_, SIGKILL);
    }
    ::poll(nullptr, 0, 1);
  }
  stage_ = stage_ == Stage::running ? Stage::ended : stage_;
}

void AdoptedRank::finish(int status) {
  if (channel_) {
    channel_->send(wire::encode(control::ToAdoptedTask(control::TaskExit{status})));
  }
}

}  // namespace ductile::launcher
