#include "launcher/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/overloaded.hpp"
#include "base/variables.hpp"
#include "control/controller.hpp"
#include "launcher/checkpoint/checkpointer.hpp"
#include "launcher/checkpoint/job_starter.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/requests/request_server.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/job_step.hpp"
#include "launcher/status/status_text.hpp"
#include "os/system_error.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

using namespace control;

/// How long a job that was told to stop waits for the reader of its output.
constexpr os::Nanoseconds reader_time = 2 * os::second;

/// Connects the controller to the agents, the clock and the launcher's signals.
class Job : Pinned {
 public:
  Job(const Options& options, Origin& origin)
      : plan_(origin.plan()),
        inherited_state_(prepare_own_process(
            static_cast<std::uint32_t>(std::ranges::count(plan_.job.seats, home_host, &Seat::host)),
            options.checkpoints.signal)),
        reaper_(fmt::format("{}={}", agent_variable, plan_.sockets.name)),
        output_(loop_, options.output, os::host_name(), plan_.size(),
                [this](const std::string& destination, int error) { on_output_failure(destination, error); }),
        log_(loop_, output_, options.events_file),
        input_(loop_, {[this](HostId host, const InputBytes& bytes) { agents_.answer(host, bytes); },
                       [this](const std::string& text) { log_.tell_user(text); },
                       [this](const std::string& reason) { events_.push(Broken{.reason = reason}); }}),
        // If the launcher was held up, what has happened meanwhile comes before an alarm.
        events_(loop_, [this] { agents_.own().collect_ended(); }),
        controller_(plan_.job),
        agents_({loop_, inherited_state_, reaper_}, plan_, output_, input_,
                {[this](Event event) { hear(std::move(event)); },
                 [this](HostId host, AgentReport report) { hear(host, std::move(report)); }}),
        request_server_(loop_, options.job_name, plan_, controller_, agents_,
                        [this](Event event) { checkpointer_.requests().take(std::move(event)); }),
        storage_(parts_, origin),
        signals_(loop_, options.checkpoints.signal, [this](int signal) { on_signal(signal); }) {
    log_.set_job_name(request_server_.job_name());
    if (options.checkpoints.signal && !nodes_of_own_allocation().empty()) {
      ignore_signal_in_ranks(*options.checkpoints.signal);
    }
  }

  int run(Origin& origin) {
    start(starter_.start(origin));
    while (!status_) {
      run_controller();
      loop_.run_until([this] { return status_ || !events_.empty() || agents_.own().has_deferred_work(); });
    }
    checkpointer_.finish_storing();
    storage_.note_end(*status_);
    shut_down();
    storage_.clean_up(*status_);
    if (*status_ == 0 && !output_.is_written()) {
      return *events_.interrupt_status();
    }
    return *status_ == 0 && output_lost_ ? exit_status::error : *status_;
  }

 private:
  void on_signal(int signal) {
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
    } else if (plan_.tasks) {
      // It may come both from the launcher of the tasks and from their stand-ins.
      hear(Signalled{signal});
    } else {
      take_signal(signal);
    }
  }

  void take_signal(int signal) {
    signal_times_[signal] = os::now();
    if (!checkpointer_.try_to_handle_signal(signal)) {
      if (signal != SIGUSR1 && signal != SIGUSR2) {
        events_.interrupt(exit_status::signal_base + signal);
      }
      events_.push(Signalled{signal});
    }
  }

  void hear(Event event) {
    if (const auto* signalled = std::get_if<Signalled>(&event)) {
      const auto last = signal_times_.find(signalled->signal);
      if (last == signal_times_.end() || os::now() - last->second > os::second) {
        take_signal(signalled->signal);
      }
    } else {
      events_.push(std::move(event));
    }
  }

  void hear(HostId host, AgentReport report) {
    const Overloaded take{
        [&](const Report& line) { log_.tell_user(line.text); },
        [&](const HostSaved& saved) { checkpointer_.hear(host, saved); },
        [&](const HostStored& stored) { checkpointer_.hear(host, stored); },
        [&](const HostPrepared& news) { checkpointer_.requests().hear(host, news); },
        [&](RankStatuses& statuses) { request_server_.survey().hear(host, std::move(statuses)); },
        [&](const RankCrashed& news) { log_.tell_of_crash(name_of(news.process), news.crash); },
        [&](RankProfiled& news) { log_.note_profile(ordinal_of(news.process), std::move(news.profile)); },
        [&](ReturnStep& step) { storage_.files().hear(host, std::move(step)); },
        [&](const undo::AskSequenceNumber&) { storage_.files().give_sequence_number(host); },
        [&](const undo::LogFailure& failure) { storage_.files().hear(failure); },
        [&](undo::WrittenFile& file) { storage_.note_written_file(std::move(file)); },
        [&](const InputTaken& taken) { input_.hear(host, taken); },
        [](const AskAddress&) {},
        [](const Unreachable&) {},
        [](const HostNetworks&) {},
    };
    std::visit(take, report);
  }

  /// The job may have returned to a checkpoint that lacks the process.
  std::string name_of(ProcessId process) const {
    return controller_.members().all().contains(process) ? controller_.name(process) : "a rank";
  }

  /// Holds the alarm of the time limit back until the ranks have said where they wait.
  bool try_to_survey_first(const Event& event) {
    const auto* alarm = std::get_if<Alarm>(&event);
    if (alarm == nullptr || alarm->concern != Alarm::Concern::time_limit ||
        std::exchange(has_surveyed_, !has_surveyed_)) {
      return false;
    }
    request_server_.survey().ask(false, [this, event] {
      const RankSurvey& survey = request_server_.survey();
      const JobStatus status{.summary = request_server_.summary(),
                             .ranks = survey.report_ranks(),
                             .shares = survey.report_shares()};
      if (!status_ && std::ranges::any_of(status.shares.percents,
                                          [](auto share) { return share != ShareReport::unknown; })) {
        log_.tell_user_lines(status_as_table(status, Grouping::alike));
      }
      events_.push(event);
    });
    return true;
  }

  void on_output_failure(const std::string& destination, int error) {
    if (error == EPIPE) {
      // The ranks get what they would have got without the launcher in between.
      events_.push(Signalled{SIGPIPE});
    } else {
      output_lost_ = true;
      output_.report(fmt::format("cannot write to {}: {}; the rest of it is lost", destination,
                                 os::ErrorText(error).view()));
    }
  }

  void start(const Actions& actions) {
    request_server_.survey().allow_stacks(!storage_.has_first_ranks());
    perform(actions);
    // After a restart the interval begins when the ranks are back.
    if (!storage_.latest()) {
      checkpointer_.schedule_next();
    }
  }

  void return_to_checkpoint(const ReturnToCheckpoint& order) {
    checkpointer_.finish_storing();
    checkpointer_.requests().forget();
    // Nothing of the old job may be running when its files are taken back.
    agents_.dismiss_others();
    agents_.own().clear();
    loop_.run_until([this] {
      // A command may have started another agent meanwhile.
      agents_.dismiss_others();
      return agents_.have_others_left();
    });
    events_.forget_processes();
    checkpointer_.release();
    start(starter_.start_again(order));
    if (!status_) {
      request_server_.repeat_requests(order.cause);
      checkpointer_.repeat_signal_request();
    }
  }

  /// Lets the controller hear the events that have come, and carries out its answers.
  void run_controller() {
    const auto gather_events = [this] {
      agents_.own().end_batch();
      agents_.own().do_deferred_work();
    };
    gather_events();
    while (!events_.empty()) {
      if (Event event = events_.pop(); !try_to_survey_first(event)) {
        perform(controller_.handle(checkpointer_.postpone_if_passing(std::move(event))));
      }
      gather_events();
    }
    agents_.use_short_timeout(controller_.can_recover());
    agents_.flush();
  }

  void perform(const Actions& actions) {
    const Overloaded perform_one{
        [this](const Tell& action) {
          if (const auto* answer = std::get_if<Answer>(&action.message)) {
            events_.cancel_alarms({action.process, answer->ticket});
          }
          agents_.route(action, action);
        },
        [this](const EndHost& action) {
          agents_.end_host(action);
          checkpointer_.on_host_ended(action.host);
        },
        [this](const RestoreProcesses& action) { starter_.carry_out(action); },
        [this](const Report& action) { log_.tell_user(action.text); },
        [this](const Record& action) { log_.record(action); },
        [this](const ResizeOver& action) { request_server_.answer(action); },
        [this](const Alarm& action) { events_.set_alarm(action); },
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

  void shut_down() {
    if (*status_ == 0) {
      agents_.own().announce_clean_exit();
    }
    agents_.dismiss_others();
    agents_.own().shut_down([] {});
    if (variables::reattach_drill.value() != nullptr) {
      output_.report(fmt::format("completed {} rounds of reattachment", controller_.completed_rounds()));
    }
    const auto is_over = [this] { return agents_.have_others_left() && output_.is_written(); };
    loop_.run_until([&] { return agents_.have_others_left() || events_.interrupt_status(); });
    output_.end_begun_lines();
    log_.conclude_profile();
    loop_.run_until([&] { return is_over() || events_.interrupt_status(); });
    Timer deadline(loop_, [] {});
    deadline.start(reader_time);
    loop_.run_until([&] { return is_over() || !deadline.running(); });
  }

  LaunchPlan plan_;
  InheritedState inherited_state_;
  Reaper reaper_;
  EventLoop loop_;
  JobOutput output_;
  JobLog log_;
  JobInput input_;
  EventQueue events_;
  Controller controller_;
  Agents agents_;
  RequestServer request_server_;
  JobParts parts_{loop_, plan_, controller_, events_, agents_, request_server_, input_, output_, log_};
  JobStorage storage_;
  JobStarter starter_{parts_, storage_};
  Checkpointer checkpointer_{parts_, storage_};
  SignalWatch signals_;
  std::optional<int> status_;
  bool output_lost_ = false;
  bool has_surveyed_ = false;
  /// When each signal last came. Slurm sends one to all the hosts at once.
  std::map<int, os::Nanoseconds> signal_times_;
};

}  // namespace

int run_job(Origin origin) {
  return Job(origin.options, origin).run(origin);
}

}  // namespace ductile::launcher
