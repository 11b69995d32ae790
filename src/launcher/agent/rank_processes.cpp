#include "launcher/agent/rank_processes.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <utility>
#include <vector>

#include "launcher/input/input_reader.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {
namespace {

/// The signal that a shell reports by this exit code, or 0.
int signal_behind(int code) {
  const int signal = code - control::exit_status::signal_base;
  return signal > 0 && signal <= SIGSYS ? signal : 0;
}

}  // namespace

RankProcesses::RankProcesses(const SpawnContext& spawn_context, RankLinks& links, RankPipes& pipes,
                             Settings settings, EventHandler emit)
    : spawn_context_(spawn_context),
      links_(links),
      pipes_(pipes),
      settings_(std::move(settings)),
      emit_(std::move(emit)),
      empty_input_(open_empty_input()),
      stand_ins_(spawn_context.loop, settings_.tasks, [this] { collect_ended(); }),
      background_(spawn_context.loop,
                  {[this] { return list_job_children(); },
                   [this](const std::string& text) { tell_of_background_processes(text); },
                   [this] { report_held_end(); }}) {}

void RankProcesses::start(control::Incarnation who, const Launch& launch) {
  background_.cut_short();
  missing_inputs_.erase(who.process);
  if (settings_.adopted != who.process) {
    const RankStarted started = stand_ins_.try_to_reach(who.process) ? start_in_task(who.process, launch)
                                                                     : spawn_here(who.process, launch);
    const pid_t pid = started.pid;
    streams_[who.process] = started.streams;
    running_[pid] = who;
    pids_[who.process] = pid;
    // The group of an adopted process may have other tasks.
    spawn_context_.reaper.note_group(who.process, stand_ins_.is_adopted(who.process) ? 0 : pid);
  }
}

int RankProcesses::open_missing_input(ProcessId process, InputPosition position) {
  constexpr const char* advice = "and has no task here; resume the job with the command that started it";
  if (position != 0) {
    fail(ErrorClass::other, "it had read a part of its task's standard input, {}", advice);
  }
  const Callback starved = [=, this] {
    emit_(control::Broken{.reason = fmt::format("rank {} waits for its task's standard input, {}",
                                                ordinal_of(process), advice)});
  };
  const InputPipe::Handlers handlers{[](const InputTaken&) {}, [=, this] { return started_pid(process); },
                                     starved};
  InputPipe& pipe = missing_inputs_.try_emplace(process, spawn_context_.loop, 0, handlers).first->second;
  pipe.take({.then = InputBytes::Then::nothing});
  return pipe.read_end().get();
}

std::map<ProcessId, TaskState> RankProcesses::ask_task_states() {
  std::map<ProcessId, TaskState> states = stand_ins_.ask_states();
  for (const auto& [process, pipe] : missing_inputs_) {
    states[process].input_position = 0;
  }
  return states;
}

RankStarted RankProcesses::spawn_here(ProcessId process, const Launch& launch) {
  const ResolvedProgram program = launch.restorer ? *launch.restorer : launch.resolve();
  const bool reads_input = settings_.input_rank == ordinal_of(process);
  const bool shares_input = settings_.shared_input && !reads_input && !launch.restorer;
  const os::Descriptor shared = shares_input ? open_input_file(*settings_.shared_input) : os::Descriptor();
  if (shares_input && !shared) {
    fail(ErrorClass::other, "--stdin all needs '{}' on each host, unchanged", settings_.shared_input->path);
  }
  const int input = reads_input ? settings_.open_input(launch.restorer.has_value())
                    : shared    ? shared.get()
                    : launch.input_position.value_or(end_of_input) != end_of_input
                        ? open_missing_input(process, *launch.input_position)
                        : empty_input_.get();
  const os::Descriptor output = pipes_.open(process, Stream::output);
  const os::Descriptor error = pipes_.open(process, Stream::error);
  const std::array streams{input, output.get(), error.get()};
  return {.pid = spawn(program.spec, program.environment, streams, spawn_context_.inherited_state),
          .streams = identify(streams)};
}

RankStarted RankProcesses::start_in_task(ProcessId process, const Launch& launch) {
  auto [spec, variables] = launch.restorer.value_or(ResolvedProgram{.environment = launch.variables});
  if (settings_.input_rank == ordinal_of(process)) {
    spec.descriptors[STDIN_FILENO] = settings_.open_input(launch.restorer.has_value());
  }
  return stand_ins_.start(
      process, {spec.command, variables, launch.input_position.value_or(0), settings_.library_folder},
      spec.descriptors, launch.of_tree);
}

std::vector<pid_t> RankProcesses::list_job_children() const {
  std::vector<pid_t> children = list_children_quickly(::getpid());
  std::erase_if(children, [this](pid_t child) { return !spawn_context_.reaper.is_of_job(child); });
  std::ranges::copy(stand_ins_.list_job_children(), std::back_inserter(children));
  return children;
}

void RankProcesses::discard(control::Incarnation who) {
  if (held_end_ && held_end_->who == who) {
    held_end_.reset();
  }
  if (const auto entry = pids_.extract(who.process)) {
    signal_family(who.process, entry.mapped(), SIGKILL);
    running_.erase(entry.mapped());
    missing_inputs_.erase(who.process);
    spawn_context_.reaper.note_group(who.process, 0);
  }
  presumed_signals_.take(who.process);
  links_.dismiss(who);
}

void RankProcesses::clear() {
  while (!running_.empty()) {
    const control::Incarnation who = running_.begin()->second;
    discard(who);
    pipes_.catch_up(who.process);
  }
  spawn_context_.reaper.kill_ranks();
  stand_ins_.clear();
  disconnected_.clear();
  held_end_.reset();
}

void RankProcesses::signal_all(int signal) {
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT || signal == SIGKILL) {
    background_.cut_short();
  }
  for (const auto& [process, pid] : pids_) {
    signal_family(process, pid, signal);
  }
}

void RankProcesses::collect_ended() {
  // Every disconnection is reported before the first end, so the controller sees who died together.
  std::vector<control::Event> ends;
  int wait_status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &wait_status, WNOHANG)) > 0;) {
    if (const auto entry = running_.extract(pid)) {
      ends.push_back(finish_process(entry.mapped(), pid, wait_status));
    } else {
      spawn_context_.reaper.note_end(pid, wait_status);
    }
  }
  for (const RankEnded& end : stand_ins_.take_ends()) {
    if (const auto entry = running_.extract(end.pid)) {
      ends.push_back(finish_process(entry.mapped(), end.pid, end.wait_status));
    }
  }
  const auto* last = ends.empty() ? nullptr : std::get_if<control::Exited>(&ends.back());
  if (last != nullptr && last->code == 0 && running_.empty() && !held_end_ && background_.await()) {
    held_end_ = *last;
    ends.pop_back();
  }
  for (control::Event& end : ends) {
    emit_(std::move(end));
  }
}

void RankProcesses::tell_of_background_processes(const std::string& text) {
  if (held_end_) {
    // A rank's standard error reaches the user from any host.
    const ProcessId process = held_end_->who.process;
    ::dprintf(pipes_.open(process, Stream::error).get(), "mpiexec: %s\n", text.c_str());
    pipes_.catch_up(process);
  }
}

void RankProcesses::report_held_end() {
  if (const auto end = std::exchange(held_end_, std::nullopt)) {
    emit_(*end);
  }
}

void RankProcesses::end_scripts_without_programs() {
  for (const control::Incarnation who : std::exchange(scripts_without_programs_, {})) {
    const auto script = running_.find(pids_.contains(who.process) ? pids_.at(who.process) : 0);
    if (script != running_.end() && script->second == who && presumed_signals_.has(who.process) &&
        !links_.connected_pid(who.process)) {
      const pid_t pid = script->first;
      running_.erase(script);
      emit_(finish_process(who, pid, 0));
    }
  }
}

void RankProcesses::check_disconnections() {
  for (const control::Incarnation who : std::exchange(disconnected_, {})) {
    if (settings_.adopted == who.process) {
      // An adopted process is not the launcher's child, so only its own parent sees its status.
      emit_(control::Exited{who});
    }
    const pid_t pid = links_.latest_pid(who.process).value_or(0);
    const auto running = running_.find(pid);
    if (running == running_.end() && presumed_signals_.has(who.process)) {
      scripts_without_programs_.push_back(who);
      if (!script_timer_.running()) {
        script_timer_.start(500 * os::millisecond);
      }
    }
    if (running == running_.end() || running->second != who || !links_.is_watched(who.process)) {
      continue;
    }
    if (const int wait_status = coming_wait_status(pid); WIFSIGNALED(wait_status)) {
      emit_(finish_process(who, pid, wait_status));
      running_.erase(pid);
    }
  }
}

std::map<ProcessId, pid_t> RankProcesses::list_pids() const {
  std::map<ProcessId, pid_t> pids = pids_;
  for (const control::Incarnation who : links_.connected()) {
    pids[who.process] = *links_.connected_pid(who.process);
  }
  return pids;
}

std::vector<pid_t> RankProcesses::list_orphans() const {
  std::vector<pid_t> children = list_job_children();
  std::erase_if(children, [this](pid_t child) { return running_.contains(child); });
  return children;
}

void RankProcesses::signal_family(ProcessId process, pid_t leader, int signal) {
  if (stand_ins_.is_adopted(process)) {
    if (signal == SIGKILL) {
      links_.hang_up_on(process);
      stand_ins_.end_adopted(process);
    } else {
      ::kill(leader, signal);
    }
    return;
  }
  ::killpg(leader, signal);
  const pid_t program = links_.connected_pid(process).value_or(leader);
  // A pid of 0 is a peer in another pid namespace. A leader that has been collected is no longer ours.
  if (program > 0 && (program != leader || running_.contains(leader)) && ::getpgid(program) != leader) {
    ::kill(program, signal);
  }
}

control::Event RankProcesses::finish_process(control::Incarnation who, pid_t pid, int wait_status) {
  const bool was_wrapper = links_.latest_pid(who.process).value_or(pid) != pid;
  const int code = WEXITSTATUS(wait_status);
  int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : was_wrapper ? signal_behind(code) : 0;
  // A small status other than 0 may be that of `_exit`.
  if (const int presumed = presumed_signals_.take(who.process);
      was_wrapper && signal == 0 && (code == 0 || code > 128) && !links_.connected_pid(who.process)) {
    signal = presumed;
  }
  if (signal != 0) {
    // Nothing of a failed rank may run beside its replacement.
    signal_family(who.process, pid, SIGKILL);
  }
  pids_.erase(who.process);
  streams_.erase(who.process);
  spawn_context_.reaper.note_group(who.process, 0);
  links_.dismiss(who);
  pipes_.catch_up(who.process);
  if (signal != 0) {
    return control::Killed{who, signal};
  }
  return control::Exited{who, code};
}

}  // namespace ductile::launcher
