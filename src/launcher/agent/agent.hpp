#pragma once

#include <optional>

#include "launcher/agent/agent_sockets.hpp"
#include "launcher/agent/host_capture.hpp"
#include "launcher/agent/host_images.hpp"
#include "launcher/agent/host_recorder.hpp"
#include "launcher/agent/mesh.hpp"
#include "launcher/agent/network_survey.hpp"
#include "launcher/agent/other_job_links.hpp"
#include "launcher/agent/rank_diagnoses.hpp"
#include "launcher/agent/rank_processes.hpp"
#include "launcher/agent/store_transfers.hpp"
#include "launcher/input/input_pipe.hpp"

namespace ductile::launcher {

/// Runs the job's processes on one host. The Agent surrounds the agent::Core with real processes, sockets and
/// files, and hands each of mpiexec's orders to the part that it concerns.
class Agent final : agent::Host, Pinned {
 public:
  /// No handler may call back into the Agent.
  struct Handlers {
    EventHandler emit;
    std::function<void(AgentReport)> report;
    /// Gives the job's standard input, or nothing if mpiexec has to pass it on. Called once until `clear`.
    std::function<os::Descriptor()> open_input;
  };

  Agent(const SpawnContext& spawn_context, ProgramResolver& resolver, AgentSockets sockets, RankPipes& pipes,
        Handlers handlers);

  void carry_out(const Order& order);
  /// The orders since the last call belong together.
  void end_batch() { core_.end_batch(); }

  void join_mesh(Mesh::Settings settings);
  void adopt_peer(HostId host, std::unique_ptr<SecureChannel> channel) {
    mesh_->adopt(host, std::move(channel));
  }
  /// Sets the address at which other hosts reach this one. Only the first call counts.
  void set_address(const std::string& address);

  /// From now on no file changes on this host without a lease. Returns a function that renews the lease, from
  /// any thread.
  std::function<void(os::Nanoseconds)> demand_lease();

  void collect_ended() { processes_.collect_ended(); }
  /// Whether `do_deferred_work` has anything to do. That work must run outside the event loop's callbacks.
  bool has_deferred_work() const { return processes_.has_disconnections() || core_.has_notes_to_review(); }
  void do_deferred_work();
  std::size_t count_processes() const { return processes_.count(); }

  /// Kills all processes, waits for their end, and forgets all that the agent has held for them.
  void clear();
  /// Tells the connected jobs that this job ends without a failure.
  void announce_clean_exit() { other_jobs_.tell_all(control::VisitedJobEnded{resolver_.plan().job}); }
  /// Kills all processes and takes in the last of their output. `pass_on` is called at each turn of the loop.
  void shut_down(const Callback& pass_on);

 private:
  void send_to_controller(control::Event event) override;
  void send_to_core(HostId host, const agent::CoreMessage& message) override { send(host, message); }
  bool has_image_of(ProcessId process) const override { return images_.has_image_of(process); }
  std::optional<control::Broken> start_process(const control::Start& order) override;
  void discard_process(control::Incarnation who) override { processes_.discard(who); }
  void send_to_ranks(std::span<const ProcessId> recipients, const control::ToRank& message) override;
  void nudge(ProcessId process) override { links_.nudge(process); }
  void fetch(control::Incarnation who, control::Ticket ticket, const control::Fetch& request) override;
  void on_all_statuses() override { status_deadline_.start(0); }
  bool try_to_pass_to_other_job(HostId sender_host, const control::Said& said) override {
    return other_jobs_.try_to_relay(sender_host, said);
  }
  void answer_other_job(ProcessId process, const control::ToRank& message) override {
    other_jobs_.answer(process, message, files_.enclosure_for(message));
  }
  void tell_other_jobs(const control::ToRank& message) override { other_jobs_.tell_all(message); }

  void report_ready();
  void tell(const control::Tell& order);
  void bind(const ProcessSet& processes);
  void begin_restore(const BeginRestore& order);
  void suspend(const SuspendRanks& order);
  void write_images(const WriteImages& order);
  void record_files(const undo::Recording& order);
  void start_recorder(bool needs_lease);
  int open_input(bool is_restored);
  void forget_host(HostId host);
  void survey_if_due();
  void report_statuses();
  /// Runs `work`. If that fails, the batch's processes are not started.
  void prepare(FunctionRef<void()> work);

  void hear(HostId from, const PeerMessage& message);
  void send(HostId host, const PeerMessage& message);
  std::string name_with_host(const std::string& text) const;

  SpawnContext spawn_context_;
  ProgramResolver& resolver_;
  RankPipes& pipes_;
  Handlers handlers_;
  std::string socket_name_;
  /// Holds the recorder's name from the start, since another user could guess it from the agent's.
  os::Descriptor recorder_claim_;
  std::optional<HostRecorder> recorder_;
  /// The job's standard input is this file or this pipe, once its reader has started here.
  os::Descriptor input_file_;
  std::optional<InputPipe> input_pipe_;
  std::uint32_t input_pipes_ = 0;
  agent::Core core_;
  SharedFiles files_;
  RankLinks links_;
  RankProcesses processes_;
  OtherJobLinks other_jobs_;
  HostCapture capture_;
  HostImages images_;
  StoreTransfers transfers_;
  std::optional<Mesh> mesh_;
  /// A survey that has been asked for waits until the host has an address.
  std::optional<NetworkWishes> wishes_;
  std::optional<NetworkSurvey> survey_;
  RankDiagnoses diagnoses_{handlers_.report};
  Timer status_deadline_{spawn_context_.loop, [this] { report_statuses(); }};
};

}  // namespace ductile::launcher
