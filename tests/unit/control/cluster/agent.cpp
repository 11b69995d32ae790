#include "control/cluster/agent.hpp"

#include <gtest/gtest.h>

#include "base/overloaded.hpp"
#include "control/cluster/launcher.hpp"

namespace ductile::control::simulated {

Agent::Agent(Launcher& launcher, HostId host)
    : launcher_(launcher), host_(host), core_({.host = host}, *this) {
  emit(HostReady{host, 2, 1024 * mebibyte});
}

Timeline& Agent::timeline() const {
  return launcher_.timeline();
}

const Program& Agent::program() const {
  return launcher_.program();
}

void Agent::send(std::vector<Order> orders) {
  for (Order& order : orders) {
    if (auto* tell = std::get_if<Tell>(&order.action)) {
      sent_placement_.abridge(*tell);
    }
  }
  launcher_.witness().note_message(orders);
  timeline().send(downlink_, [this, orders = std::move(orders)] {
    if (is_up_) {
      for (const Order& order : orders) {
        carry_out(order);
      }
      core_.end_batch();
      flush_if_due();
    }
  });
}

void Agent::carry_out(const Order& order) {
  const Overloaded take{
      [&](const Start& action) { core_.carry_out(action); },
      [&](const Discard& action) { core_.carry_out(action); },
      [&](Tell action) {
        received_placement_.complete(action);
        core_.carry_out(action);
      },
      [&](const TellAll& action) { core_.carry_out(action); },
      [&](const Retire& action) { core_.retire(action.generation); },
      [&](const Scrap& action) { segments_.erase(action.segment); },
      [&](const Copy& action) { copy(action); },
      [&](const StorageOrder& action) { follow(action, order.segments); },
      [&](const RestoreProcesses& action) { restore(action); },
      [](const auto&) {},
  };
  std::visit(take, order.action);
}

std::optional<Broken> Agent::start_process(const Start& order) {
  const auto image = images_to_restore_.find(order.who.process);
  all_started_.push_back(image != images_to_restore_.end() ? std::make_unique<Process>(*this, image->second)
                                                           : std::make_unique<Process>(*this, order.who));
  EXPECT_TRUE(all_started_.back()->image().who == order.who);
  EXPECT_TRUE(processes_.emplace(order.who.process, all_started_.back().get()).second)
      << "a process runs twice";
  return std::nullopt;
}

void Agent::discard_process(Incarnation who) {
  if (processes_.contains(who.process)) {
    processes_.at(who.process)->discard();
  }
}

void Agent::connect(Incarnation who) {
  EXPECT_EQ(core_.find_objection({.process = who.process, .started_in = who.started_in}), std::nullopt);
  emit(Connected{who});
}

void Agent::bury(const Process& process) {
  processes_.erase(process.image().who.process);
}

void Agent::send_to_ranks(std::span<const ProcessId> recipients, const ToRank& message) {
  const auto* answer = std::get_if<Answer>(&message);
  if (const auto* file = answer != nullptr ? std::get_if<SegmentFile>(&answer->reply) : nullptr) {
    open(file->segment)->lease = file->lease;
  }
  for (const ProcessId process : recipients) {
    processes_.at(process)->tell(message);
  }
}

void Agent::send_to_core(HostId host, const agent::CoreMessage& message) {
  timeline().send(peers_[host].first, [this, host, message, other = launcher_.agent_of(host)] {
    if (other != nullptr && other->is_up_ && launcher_.agent_of(host_) == this &&
        launcher_.agent_of(host) == other) {
      other->core_.on_message(host_, message);
    }
  });
}

void Agent::send_to_controller(Event event) {
  if (combiner_.empty()) {
    timeline().after(Combiner::longest_wait, [this, flushes = flushes_] {
      if (flushes == flushes_) {
        flush();
      }
    });
  }
  combiner_.add(std::move(event));
}

void Agent::flush_if_due() {
  if (combiner_.is_due(processes_.size())) {
    flush();
  }
}

void Agent::flush(std::optional<Attempt> saved) {
  ++flushes_;
  if (is_up_) {
    timeline().send(uplink_,
                    [this, message = FromAgent{combiner_.take(), saved}] { launcher_.hear(*this, message); });
  }
}

void Agent::note_communicator(const Party& party) const {
  if (launcher_.agent_of(host_) == this) {
    launcher_.witness().note_communicator(party);
  }
}

void Agent::note_arrival() const {
  launcher_.witness().note_arrival();
}

const std::shared_ptr<Memory>& Agent::open(SegmentId segment) {
  return segments_.try_emplace(segment, std::make_shared<Memory>()).first->second;
}

const Memory* Agent::find(SegmentId segment, std::optional<HostId> source) const {
  const Agent* agent = source ? launcher_.agent_of(*source) : this;
  const bool is_there = agent != nullptr && agent->is_up_ && agent->segments_.contains(segment);
  return is_there ? agent->segments_.at(segment).get() : nullptr;
}

void Agent::write(const Piece& piece) {
  ASSERT_TRUE(segments_.contains(piece.segment) && open(piece.segment)->lease == piece.lease)
      << "a borrower has lost its segment";
  open(piece.segment)->bytes[piece.position] = piece.lease;
}

bool Agent::try_to_read(const Piece& piece, std::optional<HostId> source) const {
  const Memory* memory = find(piece.segment, source);
  if (memory == nullptr || memory->lease != piece.lease) {
    return false;
  }
  EXPECT_TRUE(memory->has(piece) || launcher_.agent_of(host_) != this) << "a reader gets wrong data";
  return true;
}

void Agent::copy(const Copy& order) {
  combiner_.expect_copy();
  const auto take = [this, order, file = open(order.segment.segment)](const std::optional<Memory>& source) {
    const bool has_worked = source && find(order.segment.segment, {}) == file.get();
    for (const auto& [start, size] : has_worked ? order.ranges : decltype(order.ranges)()) {
      file->lease = order.segment.lease;
      file->bytes.erase(file->bytes.lower_bound(start), file->bytes.lower_bound(start + size));
      file->bytes.insert(source->bytes.lower_bound(start), source->bytes.lower_bound(start + size));
    }
    emit(Copied{order.id, has_worked});
    flush_if_due();
  };
  timeline().send(peers_[order.from].first, [this, from = order.from, segment = order.segment.segment, take] {
    const Memory* memory = find(segment, from);
    timeline().send(peers_[from].second, [take, source = memory != nullptr ? std::optional(*memory)
                                                                           : std::nullopt] { take(source); });
  });
}

void Agent::follow(const StorageOrder& order, const std::vector<SegmentId>& segments) {
  using Step = StorageOrder::Step;
  is_writing_ = order.step == Step::write;
  if (order.step == Step::finish_restart) {
    return images_to_restore_.clear();
  }
  if (order.step == Step::write) {
    for (const SegmentId segment : segments) {
      launcher_.storage().save(order.attempt, segment, *open(segment));
    }
    flush(order.attempt);
  } else {
    board_ = order.step == Step::suspend ? std::optional(order.attempt) : std::nullopt;
  }
  for (const auto& [id, process] : processes_) {
    order.step == Step::suspend ? process->tell(Suspend{order.attempt}) : process->poke();
  }
}

void Agent::save(Attempt attempt, const Image& image) const {
  launcher_.storage().save(attempt, image);
}

void Agent::restore(const RestoreProcesses& order) {
  const Checkpoint& checkpoint = *launcher_.storage().latest();
  for (const ProcessId process : order.processes) {
    images_to_restore_[process] = checkpoint.images.at(process);
  }
  for (const SegmentId segment : order.segments) {
    segments_[segment] = std::make_shared<Memory>(checkpoint.segments.at(segment));
  }
}

}  // namespace ductile::control::simulated
