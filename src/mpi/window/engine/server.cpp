#include "mpi/window/engine/server.hpp"

#include <cstring>

namespace ductile::mpi::rma {
namespace {

bool is_well_formed(const RmaCommand& command, Bytes message_size) {
  Bytes data_size = 0;
  Bytes size_limit = step_limit;
  if (command.opcode == Opcode::put) {
    data_size = command.size;
  } else if (command.opcode == Opcode::update || command.opcode == Opcode::fetch_and_update) {
    data_size = command.update.incoming_size(command.size);
  } else if (command.run_count == 0) {
    size_limit = bulk_limit;
  }
  return message_size == sizeof command + command.run_count * sizeof(Runs) + data_size &&
         command.size <= size_limit;
}

}  // namespace

Server::Server(const WindowGroup& group, const ExposedMemory& own, PeerLinks& links, StepBuffers& buffers)
    : ActiveMessageHandler(*group.team.endpoint, group.team.context, inbox_),
      group_(group),
      team_(group.team),
      endpoint_(*team_.endpoint),
      own_(own),
      links_(links),
      buffers_(buffers) {
  bulk_.task = this;
}

void Server::close() {
  ActiveMessageHandler::close();
  endpoint_.cancel(bulk_);
  ProgressTimer::unlink_if_linked();
}

bool Server::try_handle(Rank sender, std::span<const std::byte> payload) {
  constexpr os::Nanoseconds time_between_attempts = 5 * os::microsecond;
  if (group_.is_broken()) {
    return false;
  }
  RmaCommand command;
  std::memcpy(&command, payload.data(), sizeof command);
  if (!is_well_formed(command, payload.size()) || sender < 0 || sender >= team_.size()) {
    fail(ErrorClass::intern, "a window got a command of {} bytes that breaks the protocol", payload.size());
  }
  const bool is_done = try_execute(command, links_[sender]);
  if (!is_done) {
    endpoint_.set_timer(*this, os::now() + time_between_attempts);
  }
  return is_done;
}

bool Server::try_execute(const RmaCommand& command, PeerLink& sender) {
  switch (command.opcode) {
    case Opcode::lock:
    case Opcode::jump_queue:
    case Opcode::try_lock:
    case Opcode::unlock:
      if (!try_change_lock(command, sender.peer())) {
        return false;
      }
      break;
    case Opcode::confirm:
      break;
    case Opcode::granted:
      links_[static_cast<Rank>(command.offset)].note_grant();
      break;
    case Opcode::denied:
      sender.was_denied = true;
      sender.note_grant();
      break;
    case Opcode::posted:
      ++sender.posts;
      break;
    case Opcode::completed:
      ++completions;
      break;
    default:
      return try_move_data(command, sender);
  }
  if (command.wants_ack) {
    const std::byte ack{1};
    sender.send_answer({&ack, std::exchange(sender.has_refused, false) ? 0U : 1U});
  }
  return true;
}

bool Server::try_change_lock(const RmaCommand& command, Rank origin) {
  TargetLocks& locks = *own_.locks;
  std::vector<Rank> grantees;
  {
    const TargetLocks::GuardAttempt guard(locks, team_.rank);
    if (!guard) {
      return false;
    }
    if (command.opcode == Opcode::unlock) {
      grantees = locks.release_lock();
    } else if (command.opcode == Opcode::lock) {
      overflow_.emplace_back(origin, command.mode);
    } else if (command.opcode == Opcode::try_lock
                   ? locks.try_share(origin, false)
                   : command.opcode == Opcode::jump_queue && try_jump_queue(origin)) {
      grantees = {origin};
    }
    admit_overflow(grantees);
  }
  if (command.opcode == Opcode::try_lock && std::ranges::count(grantees, origin) == 0) {
    links_[origin].send_command({.opcode = Opcode::denied});
  }
  for (const Rank grantee : grantees) {
    send_grant(links_[grantee], team_.rank);
  }
  return true;
}

bool Server::try_jump_queue(Rank origin) {
  const auto waiter = std::ranges::find(overflow_, std::pair(origin, LockMode::shared));
  if (waiter == overflow_.end() || !own_.locks->try_share(origin, true)) {
    return own_.locks->try_jump_queue(origin);
  }
  overflow_.erase(waiter);
  return true;
}

void Server::admit_overflow(std::vector<Rank>& grantees) {
  for (; !overflow_.empty(); overflow_.pop_front()) {
    const auto outcome = own_.locks->request_lock(overflow_.front().first, overflow_.front().second, true);
    if (outcome == TargetLocks::Outcome::overflowing) {
      // A holder with direct access releases the lock without telling this server, so the server polls.
      endpoint_.set_timer(*this, os::now() + 100 * os::microsecond);
      break;
    }
    if (outcome == TargetLocks::Outcome::granted) {
      grantees.push_back(overflow_.front().first);
    }
  }
  own_.locks->has_overflow = !overflow_.empty();
}

void Server::on_timer() {
  if (!overflow_.empty() && !group_.is_broken() &&
      !try_change_lock({.opcode = Opcode::confirm}, team_.rank)) {
    endpoint_.set_timer(*this, os::now() + 100 * os::microsecond);
  }
  retry();
}

bool Server::try_move_data(const RmaCommand& command, PeerLink& origin) {
  const Runs whole{command.offset, command.size};
  const auto* runs = reinterpret_cast<const Runs*>(inbox_.data() + sizeof command);
  const auto* data = reinterpret_cast<const std::byte*>(runs + command.run_count);
  const TargetBytes place{command.run_count == 0 ? std::span(&whole, 1) : std::span(runs, command.run_count),
                          command.size};
  const std::span fetched(buffers_.fetched.data(), std::min(place.size, step_limit));
  if (!own_.holds(place)) {
    refuse(command, origin);
  } else if (command.opcode == Opcode::put) {
    own_.write(place, data);
  } else if (command.opcode == Opcode::put_in_bulk) {
    receive_bulk(origin.peer(), {own_.at(command.offset), command.size});
  } else if (command.opcode == Opcode::get && command.run_count == 0) {
    origin.send_answer_in_place({own_.at(command.offset), command.size});
  } else if (command.opcode == Opcode::get) {
    own_.read(place, fetched.data());
    origin.send_answer(fetched);
  } else {
    const UpdateOperands operands{data, command.opcode == Opcode::update ? nullptr : fetched.data()};
    if (!own_.try_update(team_.rank, buffers_.accumulator_for(command.update), place, operands,
                         buffers_.staging.data())) {
      return false;
    }
    if (operands.previous != nullptr) {
      origin.send_answer(fetched);
    }
  }
  return true;
}

void Server::refuse(const RmaCommand& command, PeerLink& origin) {
  if (command.opcode == Opcode::get || command.opcode == Opcode::fetch_and_update) {
    origin.send_answer({});
    return;
  }
  origin.has_refused = true;
  if (command.opcode == Opcode::put_in_bulk) {
    receive_bulk(origin.peer(), {});
  }
}

/// The origin stays in its call until the data has left, so other origins are not held up for long.
void Server::receive_bulk(Rank origin, const datatype::Buffer& room) {
  bulk_.envelope = bulk_envelope(team_.context, origin);
  bulk_.buffer = room;
  endpoint_.start(bulk_);
}

}  // namespace ductile::mpi::rma
