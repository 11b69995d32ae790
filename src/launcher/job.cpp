#include "launcher/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "base/variables.hpp"
#include "control/controller.hpp"
#include "launcher/checkpoint/checkpointer.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/process/signals.hpp"
#include "launcher/report/event_log.hpp"
#include "launcher/requests/request_server.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/job_step.hpp"
#include "os/system_error.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

using namespace control;

/// How long a job that was told to stop waits for the reader of its output.
constexpr os::Nanoseconds reader_time = 2 * os::second;

bool is_time_limit(const Alarm& alarm) {
  return alarm.concern == Alarm::Concern::time_limit;
}

/// Connects the controller to the agents, the clock and the launcher's signals.
class Job : Pinned {
 public:
  Job(const Options& options, Origin& origin);

  int run();

 private:
  struct PendingAlarm {
    Alarm alarm;
    os::Nanoseconds due = 0;
    std::optional<Timer> timer;
  };

  void on_signal(int signal);
  void take_signal(int signal);
  void hear(Event event);
  void hear(HostId host, AgentReport report);
  void on_output_failure(const std::string& destination, int error);
  void set_alarm(const Alarm& alarm);
  std::vector<Alarm> list_alarms() const;
  void return_to_checkpoint(const ReturnToCheckpoint& order);

  /// Lets the controller hear the events that have come, and carries out its answers.
  void deliberate();
  void perform(const Actions& actions);
  void tell_user(const std::string& text);
  void record(const Record& event);
  void wind_up();

  LaunchPlan plan_;
  InheritedState inherited_state_;
  Reaper reaper_;
  EventLog event_log_;
  EventLoop loop_;
  JobOutput output_;
  JobInput input_;
  std::deque<Event> events_;
  Controller controller_;
  Agents agents_;
  RequestServer request_server_;
  Checkpointer checkpointer_;
  SignalWatch signals_;
  /// By the question that each is for, if any, so that it goes with its answer.
  std::multimap<Asker, PendingAlarm> alarms_;
  std::optional<int> status_;
  /// Set when the user wants an end, so that a stuck reader must not prevent it.
  std::optional<int> hurried_status_;
  bool output_lost_ = false;
  /// When each signal last came. Slurm sends one to all the hosts at once.
  std::map<int, os::Nanoseconds> signal_times_;
};

Job::Job(const Options& options, Origin& origin)
    : plan_(origin.plan()),
      inherited_state_(prepare_own_process(
          static_cast<std::uint32_t>(std::ranges::count(plan_.job.seats, home_host, &Seat::host)),
          options.checkpoints.signal)),
      reaper_(fmt::format("{}={}", agent_variable, plan_.sockets.name)),
      event_log_(options.events_file),
      output_(loop_, options.output, os::host_name(), plan_.size(),
              [this](const std::string& destination, int error) { on_output_failure(destination, error); }),
      input_(loop_, {[this](HostId host, const InputBytes& bytes) { agents_.answer(host, bytes); },
                     [this](const std::string& text) { tell_user(text); },
                     [this](const std::string& reason) { events_.emplace_back(Broken{.reason = reason}); }}),
      controller_(plan_.job),
      agents_({loop_, inherited_state_, reaper_}, plan_, output_, input_,
              {[this](Event event) { hear(std::move(event)); },
               [this](HostId host, AgentReport report) { hear(host, std::move(report)); }}),
      request_server_(loop_, options.job_name, plan_, controller_, agents_,
                      [this](Event event) { events_.push_back(std::move(event)); }),
      checkpointer_({loop_, plan_, controller_, agents_, request_server_, input_, output_,
                     [this](Event event) { events_.push_back(std::move(event)); },
                     [this](const Actions& actions) { perform(actions); },
                     [this](const Record& event) { record(event); }, [this] { return list_alarms(); },
                     [this] { return hurried_status_; }},
                    origin),
      signals_(loop_, options.checkpoints.signal, [this](int signal) { on_signal(signal); }) {
  if (options.checkpoints.signal && !nodes_of_own_allocation().empty()) {
    ignore_signal_in_ranks(*options.checkpoints.signal);
  }
}

void Job::hear(Event event) {
  if (const auto* signalled = std::get_if<Signalled>(&event)) {
    const auto last = signal_times_.find(signalled->signal);
    if (last == signal_times_.end() || os::now() - last->second > os::second) {
      take_signal(signalled->signal);
    }
  } else {
    events_.push_back(std::move(event));
  }
}

void Job::hear(HostId host, AgentReport report) {
  const Overloaded take{
      [&](const Report& line) { tell_user(line.text); },
      [&](const HostSaved& saved) { checkpointer_.hear(host, saved); },
      [&](RankStatuses& statuses) { request_server_.hear(host, std::move(statuses)); },
      [&](ReturnStep& step) { checkpointer_.files().hear(host, std::move(step)); },
      [&](const undo::AskTurn&) { checkpointer_.files().give_turn(host); },
      [&](const undo::LogFailure& failure) { checkpointer_.files().hear(failure); },
      [&](const InputTaken& taken) { input_.hear(host, taken); },
      [](const WhereIs&) {},
      [](const Unreachable&) {},
  };
  std::visit(take, report);
}

int Job::run() {
  checkpointer_.start();
  while (!status_) {
    deliberate();
    loop_.run_until([this] { return status_ || !events_.empty() || agents_.own().has_news(); });
  }
  checkpointer_.note_end(*status_);
  wind_up();
  checkpointer_.clean_up(*status_);
  if (*status_ == 0 && !output_.is_written()) {
    return *hurried_status_;
  }
  return *status_ == 0 && output_lost_ ? exit_status::error : *status_;
}

void Job::on_signal(int signal) {
  if (signal == SIGCHLD) {
    agents_.own().collect_ended();
  } else if (signal == SIGTSTP) {
    const auto signal_ranks = [this](int sent) {
      agents_.order_all(SignalAll{sent});
      agents_.flush();
    };
    signal_ranks(SIGSTOP);
    agents_.set_paused(true);
    suspend_own_process();
    agents_.set_paused(false);
    signal_ranks(SIGCONT);
  } else {
    take_signal(signal);
  }
}

void Job::take_signal(int signal) {
  signal_times_[signal] = os::now();
  if (!checkpointer_.try_to_take(signal)) {
    if (signal != SIGUSR1 && signal != SIGUSR2) {
      hurried_status_ = exit_status::signal_base + signal;
    }
    events_.emplace_back(Signalled{signal});
  }
}

void Job::on_output_failure(const std::string& destination, int error) {
  if (error == EPIPE) {
    // The ranks get what they would have got without the launcher in between.
    events_.emplace_back(Signalled{SIGPIPE});
  } else {
    output_lost_ = true;
    output_.report(fmt::format("cannot write to {}: {}; the rest of it is lost", destination,
                               os::ErrorText(error).view()));
  }
}

void Job::set_alarm(const Alarm& alarm) {
  const auto pending = alarms_.emplace(std::piecewise_construct,
                                       std::tuple(Asker{alarm.who.process, alarm.ticket}), std::tuple());
  pending->second.alarm = alarm;
  pending->second.due = os::now() + alarm.nanoseconds;
  pending->second.timer.emplace(loop_, [this, alarm, pending] {
    if (alarm.concern == Alarm::Concern::time_limit) {
      hurried_status_ = exit_status::time_limit;
    }
    // If the launcher was held up, what has happened meanwhile comes first.
    agents_.own().collect_ended();
    events_.emplace_back(alarm);
    alarms_.erase(pending);
  });
  pending->second.timer->start(alarm.nanoseconds);
}

std::vector<Alarm> Job::list_alarms() const {
  std::vector<Alarm> alarms;
  for (const Event& event : events_) {
    if (const auto* rung = std::get_if<Alarm>(&event)) {
      alarms.emplace_back(*rung).nanoseconds = 0;
    }
  }
  for (const auto& [asker, pending] : alarms_) {
    alarms.emplace_back(pending.alarm).nanoseconds = std::max<os::Nanoseconds>(pending.due - os::now(), 0);
  }
  std::erase_if(alarms, is_time_limit);
  return alarms;
}

void Job::return_to_checkpoint(const ReturnToCheckpoint& order) {
  // Nothing of the old job may be running when its files are taken back.
  agents_.dismiss_others();
  agents_.own().clear();
  loop_.run_until([this] { return agents_.have_others_left(); });
  std::erase_if(alarms_, [](const auto& entry) { return !is_time_limit(entry.second.alarm); });
  std::erase_if(events_, [](const Event& event) {
    const auto* alarm = std::get_if<Alarm>(&event);
    const auto* ready = std::get_if<HostReady>(&event);
    return !std::holds_alternative<Signalled>(event) && (ready == nullptr || ready->host != home_host) &&
           (alarm == nullptr || !is_time_limit(*alarm));
  });
  checkpointer_.carry_out(order);
}

void Job::deliberate() {
  const auto gather_events = [this] {
    agents_.own().end_batch();
    agents_.own().look_into_news();
  };
  gather_events();
  while (!events_.empty()) {
    const Event event = checkpointer_.screen(std::move(events_.front()));
    events_.pop_front();
    perform(controller_.handle(event));
    gather_events();
  }
  agents_.use_short_timeout(controller_.can_recover());
  agents_.flush();
}

void Job::perform(const Actions& actions) {
  const Overloaded perform_one{
      [this](const Tell& action) {
        if (const auto* answer = std::get_if<Answer>(&action.message)) {
          alarms_.erase({action.process, answer->ticket});
        }
        agents_.route(action, action);
      },
      [this](const EndHost& action) {
        agents_.end_host(action);
        checkpointer_.forget(action.host);
      },
      [this](const Revive& action) { checkpointer_.carry_out(action); },
      [this](const Report& action) { tell_user(action.text); },
      [this](const Record& action) { record(action); },
      [this](const ResizeOver& action) { request_server_.answer(action); },
      [this](const Alarm& action) { set_alarm(action); },
      [this](const StorageOrder& action) { checkpointer_.carry_out(action); },
      [this](const CheckpointOver& action) { checkpointer_.carry_out(action); },
      [this](const ReturnToCheckpoint& action) { return_to_checkpoint(action); },
      [this](const Finish& action) { status_ = action.status; },
      [this](const auto& action) { agents_.route(action, action); },
  };
  for (const Action& action : actions) {
    std::visit(perform_one, action);
  }
}

void Job::tell_user(const std::string& text) {
  checkpointer_.end_progress();
  output_.report(text);
}

void Job::record(const Record& event) {
  if (const auto error = error_of([&] { event_log_.write(request_server_.job_name(), event); })) {
    output_.report(fmt::format("{}; later events are lost", error->what()));
  }
}

void Job::wind_up() {
  if (*status_ == 0) {
    agents_.own().take_leave();
  }
  agents_.dismiss_others();
  agents_.own().wind_up([] {});
  if (variables::reattach_drill.value() != nullptr) {
    output_.report(fmt::format("completed {} rounds of reattachment", controller_.completed_rounds()));
  }
  const auto is_over = [this] { return agents_.have_others_left() && output_.is_written(); };
  loop_.run_until([&] { return agents_.have_others_left() || hurried_status_; });
  output_.end_begun_lines();
  loop_.run_until([&] { return is_over() || hurried_status_; });
  Timer deadline(loop_, [] {});
  deadline.start(reader_time);
  loop_.run_until([&] { return is_over() || !deadline.running(); });
}

}  // namespace

int run_job(Origin origin) {
  return Job(origin.options, origin).run();
}

}  // namespace ductile::launcher
