#pragma once

#include <map>
#include <optional>
#include <vector>

#include "launcher/agent/agent_sockets.hpp"
#include "launcher/agent/host_images.hpp"
#include "launcher/agent/host_recorder.hpp"
#include "launcher/agent/mesh.hpp"
#include "launcher/agent/neighbours.hpp"
#include "launcher/agent/note_relay.hpp"
#include "launcher/agent/rank_processes.hpp"
#include "launcher/agent/store_transfers.hpp"
#include "launcher/input/input_pipe.hpp"

namespace ductile::launcher {

/// Runs the job's processes on one host. It does what mpiexec orders and reports what happens, and decides
/// nothing. What concerns only two hosts it settles with the other's agent.
class Agent : Pinned {
 public:
  /// None of them may call back into this object.
  struct Handlers {
    EventHandler emit;
    std::function<void(AgentReport)> report;
    /// Gives the job's standard input, or nothing if mpiexec has to pass it on. It is called once until
    /// `clear`.
    std::function<os::Descriptor()> open_input;
  };

  Agent(const SpawnContext& spawn_context, ProgramResolver& resolver, AgentSockets sockets, RankPipes& pipes,
        Handlers handlers);

  void carry_out(const Order& order);
  /// The orders since the last call belong together.
  void end_batch();

  void join_mesh(Mesh::Settings settings);
  void adopt_peer(HostId host, std::unique_ptr<SecureChannel> channel) {
    mesh_->adopt(host, std::move(channel));
  }
  /// That at which other hosts reach this one. Only the first counts.
  void set_address(const std::string& address);

  /// From now on no file changes here without a lease. The result renews that, on any thread.
  std::function<void(os::Nanoseconds)> demand_lease();

  void collect_ended() { processes_.collect_ended(); }
  /// Whether `look_into_news` has anything to do. It is for outside the event loop's callbacks.
  bool has_news() const { return processes_.has_disconnections() || notes_.needs_review(); }
  void look_into_news();
  std::size_t count_processes() const { return processes_.count(); }

  /// Kills all processes, waits for their end, and forgets all that it has held for them.
  void clear();
  /// Tells the jobs that are connected to this one that it ends with nothing amiss.
  void take_leave() { neighbours_.tell_all(control::NeighbourGone{resolver_.plan().job}); }
  /// Kills all processes and takes in the last of their output. `pass_on` is called at each turn of the loop.
  void wind_up(const Callback& pass_on);

 private:
  void report_ready();
  void start(const control::Start& order);
  void tell(const control::Tell& order);
  void tell_all(const control::TellAll& order);
  void bind(const ProcessSet& processes);
  void revive(const BeginRevival& order);
  void suspend(const SuspendRanks& order);
  void write_images(const WriteImages& order);
  void record_files(const undo::Recording& order);
  void start_recorder(bool needs_lease);
  int open_input(bool is_restored);
  void forget_host(HostId host);
  void report_statuses();
  /// What goes wrong keeps the batch's processes from starting.
  void prepare(FunctionRef<void()> work);

  void on_event(control::Event event);
  /// Deals with what a rank says that the controller need not hear, and says whether it has.
  bool try_to_serve(const control::Said& said);
  /// The same for what is meant for other jobs.
  bool try_to_relay(const control::Said& said);
  void on_attached(ProcessId process, control::Generation generation);
  void hear(HostId from, const PeerMessage& message);
  void send(HostId host, const PeerMessage& message);
  std::string name_with_host(const std::string& text) const;

  SpawnContext spawn_context_;
  EventLoop& loop_;
  ProgramResolver& resolver_;
  RankPipes& pipes_;
  Handlers handlers_;
  std::string socket_name_;
  /// Holds the recorder's name from the start, since another user could guess it from the agent's.
  os::Descriptor recorder_claim_;
  std::optional<HostRecorder> recorder_;
  /// The job's standard input is one of the two, once its reader has started here.
  os::Descriptor input_file_;
  std::optional<InputPipe> input_pipe_;
  std::uint32_t input_pipes_ = 0;
  SharedFiles files_;
  RankLinks links_;
  RankProcesses processes_;
  Neighbours neighbours_;
  HostImages images_;
  NoteRelay notes_;
  StoreTransfers transfers_;
  std::optional<Mesh> mesh_;
  std::string address_;
  /// Those that are started together are given up together.
  std::optional<control::Broken> obstacle_;
  Timer status_deadline_;
};

}  // namespace ductile::launcher
