#include "runtime/service.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <array>

#include "base/overloaded.hpp"
#include "os/background_thread.hpp"
#include "os/system_error.hpp"
#include "runtime/process.hpp"
#include "runtime/suspension.hpp"

namespace ductile::runtime {
namespace {

/// While draining, the service thread looks for frames this often.
constexpr os::Nanoseconds drain_interval = 100 * os::microsecond;

bool is_from_far_neighbour(const control::ToRank& message) {
  const auto* answer = std::get_if<control::Answer>(&message);
  const auto* visited = answer != nullptr ? std::get_if<control::Visited>(&answer->reply) : nullptr;
  return visited != nullptr && !visited->generation;
}

}  // namespace

Service::Service(Process& process, const AgentLink& link, ReattachDrill* drill)
    : process_(process), link_(link), endpoints_(process.endpoints()), drill_(drill) {
  os::start_background_thread([this] { run(); });
}

void Service::run() {
  ::pthread_setname_np(::pthread_self(), "ductile");
  try {
    if (process_.welcome().tolerates_failures) {
      offer_lifeline();
    }
    while (true) {
      serve_once();
    }
  } catch (const std::exception& error) {
    link_.send(control::Abort{.reason = fmt::format("the library cannot go on: {}", error.what())});
  }
  ::_exit(1);
}

void Service::serve_once() {
  std::array watched{pollfd{.fd = link_.socket().get(), .events = POLLIN},
                     pollfd{.fd = endpoints_.network().alarms().get(), .events = POLLIN}};
  const auto delay = time_to_next_duty();
  const timespec timeout{delay.value_or(0) / os::second, delay.value_or(0) % os::second};
  const auto poll = [&] {
    return ::ppoll(watched.data(), watched.size(), delay ? &timeout : nullptr, nullptr);
  };
  os::check(os::retry_interrupted(poll), "wait for the agent");
  if (round_ && round_->is_draining) {
    drain();
  }
  if (next_prod_ && *next_prod_ <= os::now()) {
    prod();
  }
  if (watched[1].revents != 0) {
    endpoints_.network().forward_alarms();
  }
  if (auto* ports = tending(); ports != nullptr && ports->next_look() <= os::now()) {
    ports->look([this] { return endpoints_.tend(); });
  }
  if (watched[0].revents != 0) {
    auto incoming = link_.receive();
    if (!incoming) {
      process_.follow_agent_out();
    }
    if (!try_handle_hosts(incoming->message)) {
      handle(std::move(*incoming));
    }
  }
}

std::optional<os::Nanoseconds> Service::time_to_next_duty() const {
  if (round_ && round_->is_draining) {
    return drain_interval;
  }

  const os::Nanoseconds next =
      std::min(next_prod_.value_or(os::never), tending() != nullptr ? tending()->next_look() : os::never);
  return next != os::never ? std::optional(std::max<os::Nanoseconds>(next - os::now(), 0)) : std::nullopt;
}

transport::fabric::Tending* Service::tending() const {
  transport::fabric::Site* site = endpoints_.network().site();
  return site != nullptr && !round_ ? &site->tending : nullptr;
}

bool Service::try_handle_hosts(control::ToRank& message) {
  OtherHosts& hosts = process_.other_hosts();
  if (auto* placed = std::get_if<control::Placed>(&message)) {
    process_.whereabouts().update(std::move(*placed));
    borrow(
        [&](EndpointSet::Loan&) { endpoints_.network().set_hosts(process_.whereabouts().latest()->hosts); });
  } else if (auto* sited = std::get_if<control::Sited>(&message)) {
    hosts.on_sited(std::move(sited->address));
  } else if (auto* invited = std::get_if<control::Invited>(&message)) {
    hosts.on_invited(std::move(invited->invitation));
  } else if (const auto* declined = std::get_if<control::Declined>(&message)) {
    borrow([&](EndpointSet::Loan& loan) { hosts.on_declined(loan, declined->invitation); });
    return true;
  } else if (is_from_far_neighbour(message)) {
    hosts.on_far_neighbour();
  } else {
    return false;
  }
  hosts.prepare();
  borrow([&](EndpointSet::Loan& loan) { hosts.update(loan); });
  // The visitor gets its answer now that there is a site.
  return !std::holds_alternative<control::Answer>(message);
}

void Service::handle(AgentLink::Incoming incoming) {
  using Loan = EndpointSet::Loan;
  const Overloaded hear{
      [&](control::Answer& answer) {
        process_.inquiries().deliver(std::move(answer), std::move(incoming.enclosed));
      },
      [&](control::RegionOpened& news) {
        process_.region().on_opened(news.epoch);
        offer_lifeline();
      },
      [&](control::RegionClosed&) { process_.region().on_closed(); },
      [&](control::RollBack& order) { roll_back(order, std::move(incoming.enclosed)); },
      [&](control::Quiesce& order) { quiesce(order); },
      [&](control::Attach& order) {
        attach(order.attachment, std::move(incoming.enclosed));
        round_->loan.forget_all_but(round_->participants);
        link_.send(control::Attached{order.round});
      },
      [&](control::Suspend& order) { suspend(order, incoming.enclosed); },
      [&](control::Restored&) {
        process_.store().note_restart();
        process_.inquiries().give_up_fetches();
      },
      [&](control::Resume&) { end_round(); },
      [&](control::ReattachOver&) { drill_->on_over(); },
      [&](control::AskStatus&) { report_status(); },
      [&](control::Poll&) { borrow([](Loan& loan) { loan.move_frames(); }); },
      [&](control::Failed& news) { note_failures(news); },
      [&](control::Revoked& news) {
        if (process_.losses().note_revocation(messaging::ContextId{news.context})) {
          borrow([](Loan& loan) { loan.review_losses(); });
        }
      },
      [&](control::AskStall& order) {
        borrow([&](Loan& loan) { link_.send(stall_probe_.look(loan, order.epoch)); });
      },
      [&](control::Stalled&) { borrow([&](Loan& loan) { stall_probe_.release(loan); }); },
      [&](control::Outdated& news) { process_.outdated_rounds().of(news.series) = news.round; },
      [&](control::Resized& news) {
        process_.announce({News::Kind::resize, {static_cast<int>(news.from), static_cast<int>(news.to)}});
      },
      [&](control::NeighbourGone& news) { borrow([&](Loan& loan) { loan.remove_neighbour(news.job); }); },
      [](auto&) { fail(ErrorClass::intern, "the agent sent a message out of turn"); },
  };
  std::visit(hear, incoming.message);
}

void Service::note_failures(const control::Failed& news) {
  announce_failures(news.processes);
  borrow([&](EndpointSet::Loan& loan) {
    // What the dead sent before they died can still be received.
    loan.move_frames();
    process_.losses().note_failure(news.processes, news.is_settled);
    loan.review_losses();
  });
}

void Service::borrow(FunctionRef<void(EndpointSet::Loan&)> work) {
  std::optional<EndpointSet::Loan> own;
  work(round_ ? round_->loan : own.emplace(endpoints_));
}

void Service::quiesce(const control::Quiesce& order) {
  round_.emplace(endpoints_);
  round_->number = order.round;
  round_->participants = order.participants;
  round_->loan.set_quiescing(true);
  drain();
}

void Service::drain() {
  round_->loan.move_frames();
  const transport::Traffic traffic = round_->loan.traffic(round_->participants);
  if (round_->reported != traffic) {
    round_->reported = traffic;
    link_.send(control::Drained{round_->number, traffic.sent, traffic.received});
  }
}

void Service::attach(const control::Attachment& attachment, os::Descriptor arena) {
  round_->is_draining = false;
  round_->loan.attach(make_network(&link_, process_.id(), attachment, std::move(arena)));
  endpoints_.network().set_hosts(process_.whereabouts().latest()->hosts);
  process_.other_hosts().on_attached(attachment.generation);
}

void Service::suspend(const control::Suspend& order, const os::Descriptor& shared_state) {
  round_->is_draining = false;
  const bool had_lifeline = lifeline_.has_value();
  lifeline_.reset();
  process_.other_hosts().on_detached();
  if (const auto news = runtime::suspend(order, shared_state, link_, endpoints_, round_->loan)) {
    process_.announce(*news);
  }
  if (had_lifeline) {
    offer_lifeline();
  }
}

void Service::end_round() {
  if (round_) {
    round_->loan.set_quiescing(false);
    // What was held back must go out even if the program is computing: a peer may be waiting for it.
    round_->loan.move_frames();
    round_.reset();
  }
}

// A failure is told twice, the second time when it is settled.
void Service::announce_failures(const ProcessSet& processes) {
  const ProcessSet news = processes.without(process_.losses().failed());
  const ProcessSet own = news.within(ProcessSet::whole_job(job_of(process_.id())));
  for (const ProcessId failed : own) {
    process_.announce({News::Kind::failure, {static_cast<int>(ordinal_of(failed))}});
  }
  // Another job that dies takes all of its millions of ids with it.
  if (own.size() != news.size()) {
    process_.announce({News::Kind::failure, {-1}});
  }
}

void Service::roll_back(const control::RollBack& order, os::Descriptor arena) {
  process_.announce({News::Kind::rollback, {static_cast<int>(number(order.epoch))}});
  if (!round_) {
    round_.emplace(endpoints_);
  }
  process_.region().on_failure(round_->loan, order);
  process_.losses().forget_revocations();
  attach(order.attachment, std::move(arena));
  round_->loan.review_losses();
  end_round();
  prod_interval_ = os::millisecond;
  prod();
}

void Service::prod() {
  next_prod_.reset();
  if (process_.region().has_failure()) {
    process_.region().prod();
    prod_interval_ = std::min(2 * prod_interval_, os::second);
    next_prod_ = os::now() + prod_interval_;
  }
}

void Service::offer_lifeline() {
  if (!lifeline_) {
    const os::Descriptor file = os::create_memory_file("ductile-lifeline");
    lifeline_.emplace(file);
    link_.send(control::WatchMe{}, &file);
  }
}

void Service::report_status() {
  control::Status status;
  if (const auto wait = endpoints_.main().wait_board().oldest()) {
    status.waiting = {wait->call, wait->awaited.peer, wait->awaited.tag, os::now() - wait->since};
  }
  link_.send(status);
}

}  // namespace ductile::runtime
