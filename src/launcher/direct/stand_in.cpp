#include "launcher/direct/stand_in.hpp"

#include <sys/wait.h>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "control/protocol/tasks.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/direct/adopted_rank.hpp"
#include "launcher/direct/child_rank.hpp"
#include "launcher/direct/meeting_watch.hpp"
#include "launcher/direct/task_tree.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/plan/launch_plan.hpp"
#include "launcher/slurm/job_step.hpp"
#include "os/resources.hpp"

namespace ductile::launcher {
namespace {

class OnlyTask final : public Pmi {
  std::string broadcast(const std::string& text) override { return text; }
};

std::unique_ptr<Pmi> connect_to_pmi(bool is_the_task) {
  const control::PmiKind kind = control::find_pmi();
  if (kind == control::PmiKind::none) {
    control::refuse_tasks_without_pmi();
  }
  std::unique_ptr<Pmi> pmi = kind == control::PmiKind::pmi1   ? connect_to_pmi1()
                             : kind == control::PmiKind::pmix ? connect_to_pmix()
                                                              : std::make_unique<OnlyTask>();
  if (is_the_task && pmi->rank == 0) {
    pmi->keep_for_end();
  }
  ::setenv("PMI_FD", control::closed_pmi, 1);
  return pmi;
}

/// mpiexec reads the same variables, and says once what is wrong with them.
Options read_options_quietly() {
  try {
    return parse_flag_variables();
  } catch (const CommandError&) {
    return {};
  }
}

/// Finds standard output or error that is a file without O_APPEND, as a shell's `>` opens it. Slurm always
/// appends, also to a file that it has emptied.
std::string find_overwritten_output() {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    const std::optional<InputFile> file = describe_input_file(stream);
    if (file && (::fcntl(stream, F_GETFL) & O_APPEND) == 0) {
      return file->path;
    }
  }
  return {};
}

/// The process that holds a task's place with its launcher, and looks after the task's rank.
class StandIn : Pinned {
 public:
  /// `adopted` is the socket to a process that is to be the rank, if there is one.
  StandIn(const Words& command, os::Descriptor adopted)
      : is_adopting_(adopted), tree_(spawn_context_, *pmi_, options_.network.interface) {
    meeting_.reset();
    // Until here a signal has ended the process, since PMI may wait for a task that never comes.
    inherited_state_ = prepare_own_process(0, options_.checkpoints.signal);
    signals_.emplace(loop_, options_.checkpoints.signal, [this](int signal) { on_signal(signal); });
    const PortableProgram program = make_portable({.programs = {{.command = command}}}).front();
    const TaskRank::Ended ended = [this](const RankEnded& end) { tell_agent(end); };
    if (is_adopting_) {
      rank_ = std::make_unique<AdoptedRank>(loop_, std::move(adopted), program, ended);
    } else {
      rank_ = std::make_unique<ChildRank>(spawn_context_, program, ended);
    }
    if (options_.checkpoints.signal) {
      ignore_signal_in_ranks(*options_.checkpoints.signal);
    }
    const std::vector<int> processors = os::allowed_processors();
    tree_.announce({pmi_->rank,
                    os::host_name(),
                    command,
                    program.directory,
                    {processors.begin(), processors.end()},
                    is_adopting_,
                    find_overwritten_output()});
  }

  /// Returns the status for the task.
  int run() {
    loop_.run_until([this] { return tree_.is_over() && (tree_.status() || !agent_); });
    rank_->clear();
    tree_.await_others();
    const int of_job = tree_.status().value_or(control::exit_status::error);
    // Only the first task exits with the job's status, since a launcher may kill it when another task fails
    // first. A stand-in that runs within a script returns the status too, so that the script sees a failure.
    const int status = pmi_->rank == 0 || !tree_.status() || !is_first_process_ ? of_job : 0;
    rank_->finish(of_job);
    error_of([&] { pmi_->end(has_passed_signal_on_ ? status : 0); });
    return status;
  }

 private:
  void on_signal(int signal) {
    if (signal == SIGCHLD) {
      int wait_status = 0;
      for (pid_t pid = 0; (pid = ::waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        reaper_.note_end(pid, wait_status);
        rank_->note_end({pid, wait_status});
      }
    } else if (signal != SIGTSTP && !is_adopting_) {
      // An adopted rank gets the launcher's signals itself.
      tree_.pass_on(signal);
      has_passed_signal_on_ = true;
    }
  }

  /// A new agent takes the place of an earlier one, which has ended or been given up.
  void accept() {
    if (os::Descriptor socket = os::accept_locally(listener_)) {
      if (agent_) {
        lose_agent();
      }
      agent_.emplace(loop_, std::move(socket), [this] { serve(); });
    }
  }

  void lose_agent() {
    agent_.reset();
    passed_.clear();
    rank_->clear();
  }

  void serve() {
    const bool is_open = agent_->receive_all([this](os::Packet& packet) {
      const Overloaded take{
          [&](const PassDescriptor& order) {
            passed_[order.number] = {std::move(packet.enclosed), order.is_kept};
          },
          [&](const StartRank& order) { start(order); },
          [&](const EndAdoptedRank&) { rank_->end_soon(); },
          [&](const ClearRank&) {
            rank_->clear();
            tell_agent(RankCleared{});
          },
          [&](const AskTaskState&) { tell_agent(rank_->state()); },
      };
      std::visit(take, wire::decode<ToStandIn>(packet.bytes));
      return true;
    });
    if (!is_open) {
      lose_agent();
    }
  }

  void start(const StartRank& order) {
    try {
      RankStarted started = rank_->start(order, std::exchange(passed_, {}));
      started.helpers = reaper_.list_exempt();
      tell_agent(started);
    } catch (const std::exception& error) {
      tell_agent(StartFailed{exit_status_for(error), error.what()});
    }
  }

  void tell_agent(const FromStandIn& message) {
    if (agent_) {
      agent_->send(wire::encode(message));
    }
  }

  bool is_adopting_;
  bool has_passed_signal_on_ = false;
  bool is_first_process_ = control::is_first_process_of_task();
  Options options_ = read_options_quietly();
  std::unique_ptr<Pmi> pmi_ = connect_to_pmi(is_first_process_ && !is_adopting_);
  /// The first two tasks warn of a long wait, since the first may be the one that has ended.
  std::optional<MeetingWatch> meeting_{std::in_place, pmi_->rank < 2, options_.limits.time};
  InheritedState inherited_state_;
  Reaper reaper_;
  EventLoop loop_;
  SpawnContext spawn_context_{loop_, inherited_state_, reaper_};
  TaskTree tree_;
  std::unique_ptr<TaskRank> rank_;
  os::Descriptor listener_ =
      os::listen_locally(task_socket_name(tree_.number(), pmi_->rank), os::SocketKind::packets);
  DescriptorWatch listener_watch_{loop_, listener_.get(), [this] { accept(); }};
  std::optional<PacketChannel> agent_;
  std::map<int, PassedDescriptor> passed_;
  std::optional<SignalWatch> signals_;
};

}  // namespace

int run_task(const Words& command) {
  fill_standard_streams();
  return StandIn(command, {}).run();
}

int adopt_task(const Words& command) {
  leave_parent(control::task_adoption::pmi);
  // The program's own process group may get signals that are meant for the program alone.
  ::setpgid(0, 0);
  os::Descriptor program(control::task_adoption::program);
  if (::fcntl(program.get(), F_SETFD, FD_CLOEXEC) != 0) {
    fail_usage("`ductile adopt-task` is for the library's own use");
  }
  if (std::getenv("PMI_FD") != nullptr) {
    ::setenv("PMI_FD", std::to_string(control::task_adoption::pmi).c_str(), 1);
  }
  fill_standard_streams();
  return StandIn(command, std::move(program)).run();
}

}  // namespace ductile::launcher
