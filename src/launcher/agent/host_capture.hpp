#pragma once

#include <map>
#include <optional>

#include "image/shared_checkpoint_state.hpp"
#include "image/storing/checkpoint_writer.hpp"
#include "launcher/agent/rank_trees.hpp"
#include "launcher/agent/shared_files.hpp"
#include "launcher/agent/staging_plan.hpp"

namespace ductile::launcher {

/// One host's part in making a checkpoint. Most functions carry out the order of their name (orders.hpp).
class HostCapture : Pinned {
 public:
  struct Parts {
    EventLoop& loop;
    HostId host;
    std::string agent_name;
    RankLinks& links;
    const RankProcesses& processes;
    SharedFiles& files;
    std::function<void(AgentReport)> report;
  };

  /// Why a rank cannot be saved.
  struct Refusal {
    control::Incarnation who;
    control::Suspension::Stage stage;
    std::string reason;
  };

  explicit HostCapture(Parts parts) : parts_(std::move(parts)) {}
  ~HostCapture() { end({}); }

  void prepare(const PrepareCapture& order);
  void suspend(const SuspendRanks& order);
  /// Call it when the ranks are parked, before `write`.
  std::optional<Refusal> park_companions();
  /// Returns when the companions and the store are captured. `saved` gets their images and those of the
  /// ranks.
  std::optional<Refusal> write(const WriteImages& order, HostSaved& saved);
  void store();
  void release();
  void end(const EndCapture& order);

 private:
  std::vector<pid_t> list_pids() const;
  void take_preparation();
  const image::StagingFile& stage(pid_t pid, ProcessId process);
  Refusal refuse(ProcessId process, const TreeProcess& companion, std::string_view reason,
                 bool may_pass) const;
  std::optional<Refusal> find_failure(ProcessId process, const TreeProcess& companion);
  /// Returns whether the companion is parked. `waited` is the time since it was first asked to park.
  bool try_to_park(ProcessId process, const TreeProcess& companion, os::Nanoseconds waited,
                   std::optional<Refusal>& refusal);
  void tell_of_tree_files(const RankTree& tree);
  void start_writer(const WriteImages& order, const std::vector<std::pair<SavedImage, pid_t>>& images);
  std::optional<Refusal> await_companions();
  void report_news();

  Parts parts_;
  image::FileStore file_store_;
  std::map<pid_t, Bytes> last_sizes_;
  LoopNotifier news_{parts_.loop, [this] { report_news(); }};

  std::thread preparer_;
  std::atomic<bool> is_prepared_ = false;
  HostPrepared preparation_;
  std::shared_ptr<StagingPlan> prepared_;

  // The attempt under way.
  SuspendRanks attempt_;
  std::shared_ptr<StagingPlan> plan_;
  PacketChannel::Enclosure shared_state_file_;
  std::optional<image::SharedCheckpointState> shared_state_;
  std::map<ProcessId, RankTree> trees_;
  std::optional<image::CheckpointWriter> writer_;
};

}  // namespace ductile::launcher
