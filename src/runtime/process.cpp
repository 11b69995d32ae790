#include "runtime/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <thread>

#include "base/error_of.hpp"
#include "messaging/access.hpp"
#include "messaging/wait_clock.hpp"
#include "os/background_thread.hpp"
#include "os/this_process.hpp"
#include "runtime/crash_report.hpp"
#include "runtime/direct_launch.hpp"
#include "runtime/own_launcher.hpp"

namespace ductile::runtime {
namespace {

/// A forked child's exit is not the rank's.
void report_exit(const AgentLink& link) {
  static const AgentLink& agent = link;
  static const pid_t rank = ::getpid();
  std::atexit([] {
    if (::getpid() == rank) {
      agent.send(control::Exiting{});
    }
  });
}

/// Flushes the program's streams before an abort, since they often explain it. Another thread may hold a
/// stream's lock for as long as it likes, for instance while it reads, so the wait is limited.
void flush_output() {
  const auto flushed = std::make_shared<std::promise<void>>();
  const std::future<void> done = flushed->get_future();
  const auto flush = [flushed] {
    std::fflush(stdout);
    std::fflush(nullptr);
    flushed->set_value();
  };
  if (!error_of([&] { os::start_background_thread(flush); })) {
    done.wait_for(std::chrono::seconds(1));
  }
}

std::shared_ptr<transport::Network> first_network(JobMembership& membership) {
  const control::Attachment& attachment = membership.welcome.attachment;
  if (!membership.link) {
    return make_network(nullptr, membership.process, attachment, membership.arena.duplicate());
  }
  try {
    return make_network(&*membership.link, membership.process, attachment, std::move(membership.arena));
  } catch (const Error& error) {
    // A job admits a process only once, and a second try would end the whole job.
    abort_alone(1, error.what());
  }
}

}  // namespace

Process::Process(JobEventListener& listener)
    : listener_(listener),
      membership_(join_job()),
      endpoints_(id(), messaging::CreditPlan::for_job(welcome().world.members.size()), *this,
                 first_network(membership_)) {
  endpoints_.network().set_hosts(welcome().placed.hosts);
  endpoints_.network().set_budget(welcome().world.members);
  if (endpoints_.network().budget().has_peers()) {
    messaging::Access(endpoints_.main(), messaging::Access::Purpose::upkeep)->prepare_pool();
  }
  failures_.note_failure(welcome().failed, true);
  messaging::WaitClock::start();
  if (!membership_.link) {
    return;
  }
  test_mode_ = ReattachTestMode::from_environment(*membership_.link, id());
  if (test_mode_) {
    LockedEndpoints(endpoints_).report_entries();
  }
  report_crashes(*membership_.link);
  report_exit(*membership_.link);
  serve();
  if (welcome().parents) {
    tell(control::InUse{true});
  }
}

void Process::serve() {
  link_ = &*membership_.link;
  service_.emplace(*this, *membership_.link, test_mode_.get());
}

const AgentLink& Process::agent() {
  if (!has_agent()) {
    const std::lock_guard lock(adoption_);
    if (!has_agent()) {
      membership_.link = start_own_launcher(membership_.claim, membership_.arena);
      membership_.arena = {};
      membership_.claim = {};
      serve();
    }
  }
  return *link_;
}

void Process::tell(const control::FromRank& message) const {
  if (const AgentLink* link = link_) {
    link->send(message);
  }
}

bool Process::has_several_threads() const {
  return os::count_own_threads() > 1 + os::count_background_threads();
}

void Process::revoke(messaging::ContextId context, ProcessSet processes) {
  {
    LockedEndpoints locked(endpoints_);
    locked.require_working();
    if (!failures_.note_revocation(context)) {
      return;
    }
    locked.apply_failures();
  }
  // The service thread may be asleep, and know nothing of the backlog.
  if (endpoints_.backlog_due() != os::never) {
    nudge(id());
  }
  tell(control::Revoke{region_.epoch(), number(context), std::move(processes)});
}

void Process::connect_to_job(JobNumber job) {
  while (job != job_of(id()) && !LockedEndpoints(endpoints_).has_neighbour(job)) {
    const control::Visit question{.is_from_home = locations_.host_of(id()) == home_host};
    ControllerQuery visit(*this, endpoints_.main(), {.question = question, .job = job});
    const bool is_local = visit.wait().reply<control::Visited>().generation.has_value();
    os::Descriptor arena = visit.take_enclosed();
    if (is_local && !arena) {
      fail(ErrorClass::other, "cannot receive the other job's memory: too many files are open");
    }
    if (LockedEndpoints locked(endpoints_); is_local || locked.has_remote_access()) {
      return locked.add_neighbour(job, std::move(arena));
    }
    // Neither job knows its address until the first agent on another host has started.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

std::optional<HostId> Process::host_towards(ProcessId process) const {
  return job_of(process) == job_of(id()) ? locations_.host_of(process) : home_host;
}

void Process::nudge(ProcessId process) {
  if (!has_agent()) {
    os::start_background_thread([this] {
      while (LockedEndpoints(endpoints_).async_progress()) {
        std::this_thread::sleep_for(std::chrono::nanoseconds(async_progress_pause));
      }
    });
    return;
  }
  if (const auto host = host_towards(process)) {
    tell(control::Nudge{process, *host});
  }
}

void Process::abort(int status, const std::string& reason) {
  if (!has_agent()) {
    abort_alone(status, reason);
  }
  flush_output();
  last_status_ = control::as_exit_status(status);
  tell(control::Abort{status, reason});
  while (true) {
    ::pause();
  }
}

void Process::exit_with_agent() const {
  while (is_waiting_for_other_tasks()) {
    ::pause();
  }
  ::_exit(last_status_);
}

void abort_alone(int status, const std::string& reason) {
  std::fprintf(stderr, "ductile: %s\n", reason.c_str());
  flush_output();
  ::_exit(control::as_exit_status(status));
}

}  // namespace ductile::runtime
