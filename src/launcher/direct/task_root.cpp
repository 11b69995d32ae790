#include "launcher/direct/task_root.hpp"

#include <sys/wait.h>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/process/own_process.hpp"
#include "os/random.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

/// The time starts anew with each task that is heard of.
constexpr os::Nanoseconds time_for_tasks = 60 * os::second;

}  // namespace

TaskRoot::TaskRoot(const SpawnContext& spawn_context, std::uint32_t size, const std::string& interface,
                   std::function<void(const FromRoot&)> tell_own_leader)
    : spawn_context_(spawn_context),
      size_(size),
      tell_own_leader_(std::move(tell_own_leader)),
      bootstrap_{Secret::make(), os::random_number() | 1} {
  // So many addresses fit the text that PMI carries.
  constexpr std::size_t most_addresses = 16;
  // A job on one host needs no address, and mpiexec says what is wrong with the interface of any other.
  for (const std::string& tried : {interface, std::string()}) {
    if (size > 1 && !listener_ && !error_of([&] { bootstrap_.addresses = addresses_of_interface(tried); })) {
      bootstrap_.addresses.resize(std::min(bootstrap_.addresses.size(), tried.empty() ? most_addresses : 1));
      listener_.emplace(spawn_context.loop, tried.empty() ? "" : bootstrap_.addresses.front(),
                        bootstrap_.secret, [this](auto channel, const std::string& hello) {
                          admit(std::move(channel), decode_message<std::string>(hello));
                        });
      bootstrap_.port = listener_->port();
    }
  }
}

void TaskRoot::expect_tasks() {
  patience_.start(time_for_tasks);
}

void TaskRoot::admit(std::unique_ptr<SecureChannel> channel, const std::string& host) {
  if (leaders_.contains(host) || host == os::host_name()) {
    tell_user(
        fmt::format("the tasks on two hosts, or in two network namespaces, have the one host name {}", host));
    finish(control::exit_status::error);
    return;
  }
  channel->set_callback([this, host] { serve(host); });
  channel->send({});
  if (status_) {
    channel->send(wire::encode(FromRoot(TasksOver{*status_})));
  }
  leaders_[host] = std::move(channel);
}

void TaskRoot::serve(const std::string& host) {
  SecureChannel& channel = *leaders_.at(host);
  while (const std::optional<std::string> bytes = channel.receive()) {
    hear(decode_message<ToRoot>(*bytes));
  }
  if (channel.failure()) {
    leaders_.erase(host);
  }
}

void TaskRoot::hear(ToRoot message) {
  const Overloaded take{
      [this](Task& task) { add(std::move(task)); },
      [this](const TaskSignalled& news) { pass_on(news.signal); },
      [this](const AgentEnded& end) {
        if (to_mpiexec_) {
          to_mpiexec_->send(wire::encode(end));
        }
      },
  };
  std::visit(take, message);
}

void TaskRoot::add(Task task) {
  if (!status_ && mpiexec_ == 0) {
    tasks_[task.rank] = std::move(task);
    tasks_.size() == size_ ? start_mpiexec() : expect_tasks();
  }
}

void TaskRoot::start_mpiexec() {
  listener_.reset();
  TaskList list{bootstrap_.agent_id};
  ProcessSpec spec{.executable = path_of_ductile(), .leads_group = false};
  for (auto& [rank, task] : std::exchange(tasks_, {})) {
    if (task.host == os::host_name()) {
      add_processors(spec.processors, task.processors);
    }
    list.tasks.push_back(std::move(task));
  }
  auto [near_end, far_end] = os::open_packet_pair();
  spec.command = {spec.executable, "run-tasks", std::to_string(far_end.get())};
  spec.descriptors[far_end.get()] = far_end.get();
  to_mpiexec_.emplace(spawn_context_.loop, std::move(near_end), [this] { serve_mpiexec(); });
  to_mpiexec_->send({std::byte{}}, PacketChannel::share(encode_in_file(list)));
  mpiexec_ = spawn(spec, own_environment(), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                   spawn_context_.inherited_state);
  spawn_context_.reaper.exempt(mpiexec_, [this](int wait_status) {
    mpiexec_ = 0;
    finish(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : control::exit_status::signal_base + WTERMSIG(wait_status));
  });
}

void TaskRoot::serve_mpiexec() {
  const bool is_open = to_mpiexec_->receive_all([this](os::Packet& packet) {
    const auto order = wire::decode<StartAgent>(packet.bytes);
    leaders_.contains(order.host) ? leaders_[order.host]->send(wire::encode(FromRoot(order)))
                                  : hear(AgentEnded{order.agent_id, "its first task has ended"});
    return true;
  });
  if (!is_open) {
    to_mpiexec_.reset();
  }
}

void TaskRoot::pass_on(int signal) {
  // A launcher sends one signal to all tasks, and not to all at the same moment.
  constexpr os::Nanoseconds echo_time = 2 * os::second;
  const auto last = signal_times_.find(signal);
  const bool is_echo = last != signal_times_.end() && os::now() - last->second < echo_time;
  signal_times_[signal] = os::now();
  if (mpiexec_ == 0) {
    finish(control::exit_status::signal_base + signal);
  } else if (!is_echo) {
    ::kill(mpiexec_, signal);
  }
}

void TaskRoot::give_up_waiting() {
  if (mpiexec_ == 0 && !status_) {
    std::uint32_t missing = 0;
    while (tasks_.contains(missing)) {
      ++missing;
    }
    tell_user(fmt::format("{} of the {} tasks have not called in {} s, and the first of them is {}",
                          size_ - tasks_.size(), size_, time_for_tasks / os::second, missing));
    finish(control::exit_status::error);
  }
}

void TaskRoot::finish(int status) {
  if (!status_) {
    status_ = status;
    for (const auto& [host, leader] : leaders_) {
      leader->send(wire::encode(FromRoot(TasksOver{status})));
    }
    tell_own_leader_(TasksOver{status});
  }
}

}  // namespace ductile::launcher
