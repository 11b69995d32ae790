#include "runtime/service_thread.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <array>

#include "base/overloaded.hpp"
#include "messaging/wait_clock.hpp"
#include "os/background_thread.hpp"
#include "os/system_error.hpp"
#include "runtime/backtraces.hpp"
#include "runtime/process.hpp"
#include "runtime/profile.hpp"
#include "runtime/suspend_for_checkpoint.hpp"

namespace ductile::runtime {
namespace {

/// While draining, the service thread looks for frames this often.
constexpr os::Nanoseconds drain_interval = 100 * os::microsecond;

bool is_from_remote_neighbour(const control::ToRank& message) {
  const auto* answer = std::get_if<control::Answer>(&message);
  const auto* visited = answer != nullptr ? std::get_if<control::Visited>(&answer->reply) : nullptr;
  return visited != nullptr && !visited->generation;
}

}  // namespace

ServiceThread::ServiceThread(Process& process, const AgentLink& link, ReattachTestMode* test_mode)
    : process_(process), link_(link), endpoints_(process.endpoints()), test_mode_(test_mode) {
  os::start_background_thread([this] { run(); });
}

void ServiceThread::run() {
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

void ServiceThread::serve_once() {
  std::array watched{pollfd{.fd = link_.socket().get(), .events = POLLIN},
                     pollfd{.fd = endpoints_.network().wakeups().get(), .events = POLLIN}};
  const auto delay = time_to_next_duty();
  const timespec timeout{delay.value_or(0) / os::second, delay.value_or(0) % os::second};
  const auto poll = [&] {
    return ::ppoll(watched.data(), watched.size(), delay ? &timeout : nullptr, nullptr);
  };
  os::check(os::retry_interrupted(poll), "wait for the agent");
  if (quiescence_ && quiescence_->is_draining) {
    drain();
  }
  if (!quiescence_ && endpoints_.backlog_due() <= os::now()) {
    LockedEndpoints(endpoints_).async_progress();
  }
  if (next_rollback_request_ && *next_rollback_request_ <= os::now()) {
    request_rollback();
  }
  if (watched[1].revents != 0) {
    endpoints_.network().forward_wakeups();
  }
  if (auto* async_polling = polling(); async_polling != nullptr && async_polling->next_poll() <= os::now()) {
    async_polling->poll([this] { return endpoints_.poll_due_endpoints(); });
  }
  if (watched[0].revents != 0) {
    auto incoming = link_.receive();
    if (!incoming) {
      process_.exit_with_agent();
    }
    if (!try_handle_hosts(incoming->message)) {
      handle(std::move(*incoming));
    }
  }
}

std::optional<os::Nanoseconds> ServiceThread::time_to_next_duty() const {
  if (quiescence_ && quiescence_->is_draining) {
    return drain_interval;
  }

  const os::Nanoseconds next = std::min({next_rollback_request_.value_or(os::never),
                                         quiescence_ ? os::never : endpoints_.backlog_due(),
                                         polling() != nullptr ? polling()->next_poll() : os::never});
  return next != os::never ? std::optional(std::max<os::Nanoseconds>(next - os::now(), 0)) : std::nullopt;
}

transport::AsyncPolling* ServiceThread::polling() const {
  transport::RemoteAccess* remote = endpoints_.network().remote();
  return remote != nullptr && !quiescence_ ? &remote->polling : nullptr;
}

bool ServiceThread::try_handle_hosts(control::ToRank& message) {
  OtherHosts& hosts = process_.other_hosts();
  if (auto* placed = std::get_if<control::Placed>(&message)) {
    process_.locations().update(std::move(*placed));
    with_endpoints_locked(
        [&](LockedEndpoints&) { endpoints_.network().set_hosts(process_.locations().latest()->hosts); });
  } else if (auto* told = std::get_if<control::HostAddress>(&message)) {
    hosts.on_host_address(std::move(told->address));
  } else if (auto* chosen = std::get_if<control::HostNetwork>(&message)) {
    hosts.on_host_network(std::move(*chosen));
  } else if (auto* arrived = std::get_if<control::NoteArrived>(&message)) {
    hosts.on_note(std::move(arrived->note));
  } else if (const auto* returned = std::get_if<control::NoteReturned>(&message)) {
    with_endpoints_locked([&](LockedEndpoints& locked) { hosts.on_note_returned(locked, returned->note); });
    return true;
  } else if (is_from_remote_neighbour(message)) {
    hosts.on_remote_neighbour();
  } else {
    return false;
  }
  hosts.prepare();
  with_endpoints_locked([&](LockedEndpoints& locked) { hosts.update(locked); });
  // The thread that connects to another job gets its answer only now that the back end is open.
  return !std::holds_alternative<control::Answer>(message);
}

void ServiceThread::handle(AgentLink::Incoming incoming) {
  const Overloaded handlers{
      [&](control::Answer& answer) {
        process_.pending_queries().deliver(std::move(answer), std::move(incoming.enclosed));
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
        quiescence_->locked.forget_all_but(quiescence_->participants);
        link_.send(control::Attached{order.round});
      },
      [&](control::Suspend& order) { suspend(order, incoming.enclosed); },
      [&](control::Restored&) {
        process_.store().note_restart();
        process_.pending_queries().give_up_fetches();
      },
      [&](control::CheckpointCommitted& news) {
        process_.raise_event({JobEvent::Kind::checkpoint, {static_cast<int>(news.number)}});
      },
      [&](control::Resume&) { end_quiescence(); },
      [&](control::ReattachOver&) { test_mode_->on_over(); },
      [&](control::AskStatus&) { report_status(); },
      [&](control::AskBacktraces&) { link_.send(take_backtraces()); },
      [&](control::Poll&) {
        with_endpoints_locked([](LockedEndpoints& locked) { locked.async_progress(); });
      },
      [&](control::Failed& news) { note_failures(news); },
      [&](control::Revoked& news) { note_revocation(messaging::ContextId{news.context}); },
      [&](control::AskStall& order) {
        with_endpoints_locked(
            [&](LockedEndpoints& locked) { link_.send(stall_probe_.look(locked, order.epoch)); });
      },
      [&](control::Stalled&) {
        with_endpoints_locked([&](LockedEndpoints& locked) { stall_probe_.release(locked); });
      },
      [&](control::Outdated& news) { process_.outdated_rounds().of(news.series) = news.round; },
      [&](control::Resized& news) {
        process_.raise_event(
            {JobEvent::Kind::resize, {static_cast<int>(news.from), static_cast<int>(news.to)}});
      },
      [&](control::VisitedJobEnded& news) {
        with_endpoints_locked([&](LockedEndpoints& locked) { locked.remove_neighbour(news.job); });
      },
      [](auto&) { fail(ErrorClass::intern, "the agent sent a message out of turn"); },
  };
  std::visit(handlers, incoming.message);
}

void ServiceThread::note_failures(const control::Failed& news) {
  raise_failure_events(news.processes);
  with_endpoints_locked([&](LockedEndpoints& locked) {
    // What the dead sent before they died can still be received.
    locked.drain_frames_from(news.processes);
    process_.failures().note_failure(news.processes, news.is_settled);
    locked.apply_failures();
  });
}

void ServiceThread::note_revocation(messaging::ContextId context) {
  with_endpoints_locked([&](LockedEndpoints& locked) {
    // What was sent before the revocation still completes the operations that wait for it.
    locked.async_progress();
    if (process_.failures().note_revocation(context)) {
      locked.apply_failures();
    }
  });
}

void ServiceThread::with_endpoints_locked(FunctionRef<void(LockedEndpoints&)> work) {
  std::optional<LockedEndpoints> own;
  work(quiescence_ ? quiescence_->locked : own.emplace(endpoints_));
}

void ServiceThread::quiesce(const control::Quiesce& order) {
  quiescence_.emplace(endpoints_);
  quiescence_->number = order.round;
  quiescence_->participants = order.participants;
  quiescence_->locked.set_quiescing(true);
  drain();
}

void ServiceThread::drain() {
  quiescence_->locked.async_progress();
  const transport::Traffic traffic = quiescence_->locked.traffic(quiescence_->participants);
  if (quiescence_->reported != traffic) {
    quiescence_->reported = traffic;
    link_.send(control::Drained{quiescence_->number, traffic.sent, traffic.received});
  }
}

void ServiceThread::attach(const control::Attachment& attachment, os::Descriptor arena) {
  quiescence_->is_draining = false;
  quiescence_->locked.attach(make_network(&link_, process_.id(), attachment, std::move(arena)));
  endpoints_.network().set_hosts(process_.locations().latest()->hosts);
  endpoints_.network().set_budget(process_.welcome().world.members);
  process_.other_hosts().on_attached(attachment.generation);
}

void ServiceThread::suspend(const control::Suspend& order, const os::Descriptor& shared_state) {
  quiescence_->is_draining = false;
  const bool had_lifeline = lifeline_.has_value();
  lifeline_.reset();
  process_.other_hosts().on_detached();
  process_.other_hosts().unload();
  if (const auto news = suspend_for_checkpoint(order, shared_state, link_, endpoints_, quiescence_->locked)) {
    process_.raise_event(*news);
  }
  if (had_lifeline) {
    offer_lifeline();
  }
}

void ServiceThread::end_quiescence() {
  if (quiescence_) {
    quiescence_->locked.set_quiescing(false);
    // What was held back must go out even if the program is computing: a peer may be waiting for it.
    quiescence_->locked.async_progress();
    quiescence_.reset();
  }
}

// The controller tells of a failure twice, the second time when it is settled. Only the first raises an
// event.
void ServiceThread::raise_failure_events(const ProcessSet& processes) {
  const ProcessSet news = processes.without(process_.failures().failed());
  const ProcessSet own = news.within(ProcessSet::whole_job(job_of(process_.id())));
  for (const ProcessId failed : own) {
    process_.raise_event({JobEvent::Kind::failure, {static_cast<int>(ordinal_of(failed))}});
  }
  // A job that dies is reported as all of its millions of possible ids, so it gets one event.
  if (own.size() != news.size()) {
    process_.raise_event({JobEvent::Kind::failure, {-1}});
  }
}

void ServiceThread::roll_back(const control::RollBack& order, os::Descriptor arena) {
  process_.raise_event({JobEvent::Kind::rollback, {static_cast<int>(number(order.epoch))}});
  if (!quiescence_) {
    quiescence_.emplace(endpoints_);
  }
  process_.region().on_failure(quiescence_->locked, order);
  process_.failures().forget_revocations();
  attach(order.attachment, std::move(arena));
  quiescence_->locked.apply_failures();
  end_quiescence();
  rollback_request_interval_ = os::millisecond;
  request_rollback();
}

void ServiceThread::request_rollback() {
  next_rollback_request_.reset();
  if (process_.region().has_failure()) {
    process_.region().request_rollback();
    rollback_request_interval_ = std::min(2 * rollback_request_interval_, os::second);
    next_rollback_request_ = os::now() + rollback_request_interval_;
  }
}

void ServiceThread::offer_lifeline() {
  if (!lifeline_) {
    const os::Descriptor file = os::create_memory_file("ductile-lifeline");
    lifeline_.emplace(file);
    link_.send(control::WatchMe{}, &file);
  }
}

void ServiceThread::report_status() {
  link_.send(
      control::Activity{messaging::WaitClock::time_since_start(), messaging::WaitClock::time_waited()});
  if (const Profile* profile = the_profile) {
    link_.send(profile->describe());
  }
  control::Status status;
  if (const auto wait = endpoints_.main().wait_registry().most_telling()) {
    status.waiting = {wait->call, wait->awaited.peer, wait->awaited.tag, os::now() - wait->since};
  }
  link_.send(status);
}

}  // namespace ductile::runtime
