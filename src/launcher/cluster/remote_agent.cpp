#include "launcher/cluster/remote_agent.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error_of.hpp"
#include "control/protocol/adoption.hpp"
#include "control/routing/placement_memo.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cluster/launcher_connection.hpp"
#include "launcher/cluster/uplink.hpp"
#include "launcher/input/input_reader.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/job_step.hpp"

namespace ductile::launcher {
namespace {

Bootstrap read_bootstrap() {
  constexpr Bytes longest = 64 * kibibyte;
  std::string line;
  for (char letter = 0; line.size() < longest && ::read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) {
    line += letter;
  }
  Bootstrap bootstrap = decode_bootstrap(line);
  if (bootstrap.is_for_step) {
    bootstrap.agent_id = bootstrap.agent_id_on(slurm_variable("SLURMD_NODENAME"));
  }
  return bootstrap;
}

/// The process `ductile agent`: it joins an Agent to mpiexec, which is on another host.
class RemoteAgent : Pinned {
 public:
  explicit RemoteAgent(Bootstrap bootstrap)
      : connection_(loop_, std::move(bootstrap)),
        agent_({loop_, inherited_state_, reaper_}, resolver_, std::move(sockets_), uplink_.pipes(),
               {[this](control::Event event) { uplink_.emit(std::move(event)); },
                [this](AgentReport report) { uplink_.report(std::move(report)); },
                [this] { return open_input(); }}),
        signals_(loop_, connection_.setup().checkpoint_signal, [this](int signal) { on_signal(signal); }) {
    if (const AgentSetup& setup = connection_.setup(); setup.is_under_slurm && setup.checkpoint_signal) {
      ignore_signal_in_ranks(*setup.checkpoint_signal);
    }
    connection_.on_lease(agent_.demand_lease());
  }

  int run() {
    connection_.serve(agent_);
    connection_.channel().set_callback([this] { take_orders(); });
    for (take_orders(); !is_over_;) {
      loop_.run_until([this] {
        return is_over_ || agent_.has_deferred_work() || uplink_.is_due(agent_.count_processes());
      });
      agent_.do_deferred_work();
      if (uplink_.is_due(agent_.count_processes())) {
        uplink_.flush();
      }
    }
    shut_down();
    return 0;
  }

 private:
  HostPlan take_plan() {
    HostPlan plan = std::move(connection_.setup().plan);
    const Environment own = connection_.setup().is_under_slurm ? variables_of_own_node() : Environment();
    for (PortableProgram& program : plan.programs) {
      for (const auto& [name, value] : own) {
        if (std::ranges::count(program.stated_variables, name) == 0) {
          program.environment[name] = value;
        }
      }
    }
    return plan;
  }

  os::Descriptor open_input() {
    const std::optional<InputFile>& file = connection_.setup().input_file;
    return !connection_.setup().has_input ? open_empty_input()
           : file                         ? open_input_file(*file)
                                          : os::Descriptor();
  }

  void take_orders() {
    while (const std::optional<std::string> bytes = connection_.channel().receive()) {
      auto message = decode_message<ToAgent>(*bytes);
      for (Order& order : message.orders) {
        if (auto* tell = std::get_if<control::Tell>(&order)) {
          placement_.complete(*tell);
        } else if (std::holds_alternative<control::Copy>(order)) {
          uplink_.expect_copy();
        }
        agent_.carry_out(order);
      }
      agent_.end_batch();
      uplink_.note_output_taken(message.output_taken);
      is_over_ = is_over_ || message.is_dismissed;
    }
    is_over_ = is_over_ || connection_.channel().failure();
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) {
      agent_.collect_ended();
    } else if (signal == connection_.setup().checkpoint_signal || signal == SIGUSR1 || signal == SIGUSR2) {
      // Slurm sends its signal before the time limit to a job's steps, unless it is asked to send it to the
      // batch script.
      uplink_.emit(control::Signalled{signal});
    } else if (signal != SIGTSTP && signal != SIGHUP && !grace_period_.running()) {
      // If the whole job is being stopped, mpiexec gives the ranks the grace period, so the agent must
      // outlast that.
      grace_period_.start(connection_.setup().grace_period + os::second);
    }
  }

  void shut_down() {
    SecureChannel& channel = connection_.channel();
    agent_.shut_down([this] { uplink_.flush(); });
    uplink_.flush();
    loop_.run_until([&] { return channel.is_flushed(); });
    // Closing with unread bytes would reset the connection, and lose the last of the output.
    ::shutdown(channel.socket().get(), SHUT_WR);
    loop_.run_until([&] { return channel.failure().has_value(); });
  }

  AgentSockets sockets_ = AgentSockets::open();
  InheritedState inherited_state_ = prepare_own_process(0, std::nullopt);
  Reaper reaper_{fmt::format("{}={}", agent_variable, sockets_.name)};
  EventLoop loop_;
  LauncherConnection connection_;
  Uplink uplink_{loop_, connection_.channel()};
  ProgramResolver resolver_{take_plan()};
  Agent agent_;
  control::PlacementMemo placement_;
  SignalWatch signals_;
  Timer grace_period_{loop_, [this] { is_over_ = true; }};
  bool is_over_ = false;
};

}  // namespace

int run_remote_agent() {
  fill_standard_streams();
  return RemoteAgent(read_bootstrap()).run();
}

}  // namespace ductile::launcher
