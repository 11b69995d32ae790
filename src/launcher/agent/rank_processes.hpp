#pragma once

#include <map>
#include <optional>
#include <vector>

#include "launcher/agent/background_processes.hpp"
#include "launcher/agent/host_plan.hpp"
#include "launcher/agent/presumed_signals.hpp"
#include "launcher/agent/rank_links.hpp"
#include "launcher/agent/stand_ins.hpp"
#include "launcher/input/input_pipe.hpp"
#include "launcher/output/rank_pipes.hpp"
#include "launcher/process/helper_process.hpp"

namespace ductile::launcher {

/// Starts, signals and collects the processes of one host, and reports how each has ended.
class RankProcesses : Pinned {
 public:
  struct Settings {
    std::optional<std::uint32_t> input_rank;
    /// Gives a descriptor that stays open, each time that `input_rank` starts. The argument tells if that is
    /// from an image.
    std::function<int(bool)> open_input;
    std::optional<ProcessId> adopted;
    std::optional<InputFile> shared_input;
    /// As in HostPlan.
    std::uint64_t tasks = 0;
    std::string library_folder;
  };

  /// `emit` may call no function of this object but `note_disconnection`.
  RankProcesses(const SpawnContext& spawn_context, RankLinks& links, RankPipes& pipes, Settings settings,
                EventHandler emit);

  /// What a process is to run.
  struct Launch {
    /// Absent unless the process comes from an image.
    std::optional<ResolvedProgram> restorer;
    /// The numbers of those of the restorer's descriptors that the launcher must not keep open.
    std::set<int> of_tree;
    /// Absent unless the process has been saved with the input of a task.
    std::optional<InputPosition> input_position;
    /// What a stand-in adds to its task's variables.
    Environment variables;
    /// For a process that has no stand-in.
    std::function<ResolvedProgram()> resolve;
  };

  /// Fails if the process cannot be started.
  void start(control::Incarnation who, const Launch& launch);
  void discard(control::Incarnation who);
  void signal_all(int signal);
  /// Kills all processes and their children, and waits for their end.
  void clear();

  /// Reports the processes that have ended.
  void collect_ended();
  /// Reports the ends that are known from a closed connection, before they can be collected.
  void check_disconnections();
  /// Takes from an event what tells how a rank's program ends.
  void overhear(const control::Event& event) { presumed_signals_.overhear(event); }
  void note_disconnection(control::Incarnation who) { disconnected_.push_back(who); }
  bool has_disconnections() const { return !disconnected_.empty(); }

  /// The processes that ranks have left running in the background, and whose parents have ended.
  std::vector<pid_t> list_orphans() const;
  /// What the process was started with as its standard streams. It is empty for an adopted process.
  std::vector<image::FileId> streams_of(ProcessId process) const {
    return streams_.contains(process) ? streams_.at(process) : std::vector<image::FileId>();
  }
  /// The states of the processes that have stand-ins, or that were saved with a task's input and now have no
  /// task.
  std::map<ProcessId, TaskState> ask_task_states();
  /// Kills what the stand-ins have started, and waits for its end.
  void clear_tasks() { stand_ins_.clear(); }

  /// The pid of what was started for the rank, or of the MPI program if that was adopted. It is 0 if there is
  /// none.
  pid_t started_pid(ProcessId process) const {
    return pids_.contains(process) ? pids_.at(process) : links_.connected_pid(process).value_or(0);
  }
  std::size_t count() const { return running_.size(); }
  /// For each process that runs, the pid of its MPI program, or else of what was started.
  std::map<ProcessId, pid_t> list_pids() const;

 private:
  RankStarted spawn_here(ProcessId process, const Launch& launch);
  int open_missing_input(ProcessId process, InputPosition position);
  RankStarted start_in_task(ProcessId process, const Launch& launch);
  /// The ranks, and the orphans that they have left.
  std::vector<pid_t> list_job_children() const;
  /// Signals the process group, and the MPI program if a wrapper has put it in another.
  void signal_family(ProcessId process, pid_t leader, int signal);
  control::Event finish_process(control::Incarnation who, pid_t pid, int wait_status);
  /// Ends the scripts that have gone on after their programs were killed.
  void end_scripts_without_programs();
  void tell_of_background_processes(const std::string& text);
  void report_held_end();

  SpawnContext spawn_context_;
  RankLinks& links_;
  RankPipes& pipes_;
  Settings settings_;
  EventHandler emit_;
  os::Descriptor empty_input_;
  /// The processes that have been neither collected nor discarded.
  std::map<pid_t, control::Incarnation> running_;
  std::map<ProcessId, pid_t> pids_;
  std::map<ProcessId, std::vector<image::FileId>> streams_;
  std::vector<control::Incarnation> disconnected_;
  PresumedSignals presumed_signals_;
  /// The wrapper scripts whose MPI programs have died without exiting. Each gets a moment to end with the
  /// true status.
  std::vector<control::Incarnation> scripts_without_programs_;
  Timer script_timer_{spawn_context_.loop, [this] { end_scripts_without_programs(); }};
  StandIns stand_ins_;
  /// Standard input for restored ranks whose tasks are not here. No bytes come, and the rank must not take
  /// that for the end of its input.
  std::map<ProcessId, InputPipe> missing_inputs_;
  BackgroundProcesses background_;
  /// The exit of the host's last rank is held back, since it would end the job and so kill the background
  /// processes.
  std::optional<control::Exited> held_end_;
};

}  // namespace ductile::launcher
