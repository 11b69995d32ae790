#include "mpi/window/engine/engine.hpp"

#include "messaging/wait.hpp"

namespace ductile::mpi::rma {

using messaging::Access;

void fail_not_attached(Rank rank) {
  fail(ErrorClass::rma_range, "an access to rank {} reaches memory that it has not attached to the window",
       rank);
}

void fail_broken() {
  fail(ErrorClass::proc_failed, "a member of the window has failed, and the window can only be freed");
}

Engine::Engine(const WindowGroup& group, std::vector<Target> targets)
    : group_(group),
      team_(group.team),
      endpoint_(*team_.endpoint),
      size_(team_.size()),
      targets_(std::move(targets)),
      links_(group_),
      buffers_(std::make_unique_for_overwrite<StepBuffers>()),
      expects_commands_(std::ranges::any_of(
          targets_, [](const Target& target) { return target.exposed.locks == nullptr; })),
      server_(group_, targets_[team_.rank].exposed, links_, *buffers_) {}

void Engine::open() {
  const Access access(endpoint_);
  server_.open();
}

void Engine::close() {
  wait_even_if_broken(std::nullopt, [this] {
    server_.close();
    if (is_broken()) {
      std::ranges::for_each(links_.made(), &PeerLink::give_up);
    }
    if (!server_.is_closed() || !std::ranges::all_of(links_.made(), &PeerLink::is_idle)) {
      return false;
    }
    std::ranges::for_each(links_.made(), &PeerLink::withdraw);
    retry_alarm_.unlink_if_linked();
    return true;
  });
}

void Engine::close_and_fail() {
  close();
  fail_broken();
}

void Engine::wait_until(std::optional<Rank> rank, FunctionRef<bool()> is_done) {
  bool has_broken = false;
  wait_even_if_broken(rank, [&] {
    has_broken = is_broken();
    return has_broken || is_done();
  });
  if (has_broken) {
    close_and_fail();
  }
}

void Engine::wait_for_calls(std::optional<Rank> rank, FunctionRef<bool()> is_done) {
  std::optional<std::uint32_t> stalls;
  wait_until(rank, [&] {
    if (stalls.value_or(endpoint_.stalls()) != endpoint_.stalls()) {
      messaging::fail_with(messaging::FailureCause::stalled);
    }
    stalls = endpoint_.stalls();
    return is_done();
  });
}

void Engine::wait_even_if_broken(std::optional<Rank> rank, FunctionRef<bool()> is_done) {
  bool is_over = false;
  const auto look = [&](Access::Purpose purpose) {
    if (!is_over) {
      const Access access(endpoint_, purpose);
      is_over = is_done();
    }
    return is_over;
  };
  if (!look(Access::Purpose::call)) {
    messaging::wait_until(
        endpoint_, [&] { return look(Access::Purpose::progress); },
        [&] { return rank ? messaging::Awaited{.peer = targets_[*rank].process} : messaging::Awaited{}; });
  }
}

void Engine::schedule_retry() {
  if (!retry_alarm_.is_linked()) {
    endpoint_.set_timer(retry_alarm_, os::now() + 100 * os::microsecond);
  }
}

bool Engine::is_quiet() const {
  return std::ranges::all_of(links_.made(), [this](const auto& link) { return is_quiet(link->peer()); });
}

std::vector<Rank> Engine::linked_ranks() {
  std::vector<Rank> ranks;
  enter([&] {
    for (const auto& link : links_.made()) {
      if (!is_quiet(link->peer())) {
        ranks.push_back(link->peer());
      }
    }
  });
  return ranks;
}

void Engine::await_mark(Rank rank, bool with_answers) {
  // What other threads begin meanwhile does not count.
  std::optional<PeerLink::Mark> mark;
  wait_until(rank, [&] {
    const PeerLink* link = links_.find(rank);
    if (link != nullptr && !mark) {
      mark = {link->begun().commands, with_answers ? link->begun().answers : 0};
    }
    return link == nullptr || link->has_reached(*mark);
  });
}

void Engine::await(Rank rank) {
  await_mark(rank, true);
}

void Engine::await_commands(Rank rank) {
  await_mark(rank, false);
}

void Engine::request_ack(Rank rank) {
  enter([&] {
    if (PeerLink* link = links_.find(rank); link != nullptr && link->needs_ack) {
      link->send_command({.opcode = Opcode::confirm, .wants_ack = true});
    }
  });
}

void Engine::report_refusals(std::span<const Rank> ranks) {
  enter([&] {
    std::optional<Rank> refuser;
    for (const Rank rank : ranks) {
      if (PeerLink* link = links_.find(rank); link != nullptr && std::exchange(link->was_refused, false)) {
        refuser = rank;
      }
    }
    if (refuser) {
      fail_not_attached(*refuser);
    }
  });
}

void Engine::announce_post(Rank rank) {
  enter([&] { links_[rank].send_command({.opcode = Opcode::posted}); });
}

void Engine::await_post(Rank rank) {
  wait_for_calls(rank, [&] {
    Count& posts = links_[rank].posts;
    return posts > 0 && --posts >= 0;
  });
}

void Engine::announce_completion(Rank rank) {
  // The target sends the data of a get from its window, which is the program's again after this notification.
  await(rank);
  enter([&] {
    PeerLink& link = links_[rank];
    link.send_command({.opcode = Opcode::completed, .wants_ack = link.needs_ack});
  });
}

bool Engine::try_take_completions(Count count) {
  if (server_.completions < count) {
    return false;
  }
  server_.completions -= count;
  return true;
}

}  // namespace ductile::mpi::rma
